/* A fake NVML. It knows nothing about GPUs: each function copies its answer from a table that nvml.py writes.
 *
 * A line of the table is `FUNCTION ARGUMENTS=BYTES`, with the bytes in hex. A call with no line is not supported.
 * FAKE_DRIVER lists the folders that may hold the fake driver's files, because each agent mounts another.
 */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, TIMEOUT = 10 };
enum { LONGEST_ANSWER = 128, POLL_MS = 50 };
typedef unsigned long handle;

static char root[512], table[600];

/* Returns the number of bytes in the answer, or -1 if there is none. */
static int look_up(void *into, const char *format, ...) {
  char key[256], line[256 + 2 * LONGEST_ANSWER];
  va_list arguments;
  va_start(arguments, format);
  size_t length = vsnprintf(key, sizeof key, format, arguments);
  va_end(arguments);
  FILE *file = length < sizeof key ? fopen(table, "re") : NULL;
  int size = -1;
  while (file && size < 0 && fgets(line, sizeof line, file))
    if (!strncmp(line, key, length) && line[length] == '=')
      for (size = 0; sscanf(line + length + 1 + 2 * size, "%2hhx", (unsigned char *)into + size) == 1;) size++;
  if (file) fclose(file);
  return size;
}

static int status(int size) { return size < 0 ? NOT_SUPPORTED : SUCCESS; }

static int as_text(const char *text, int size, char *into, unsigned room) {
  return size < 0 ? NOT_SUPPORTED : snprintf(into, room, "%.*s", size, text) < (int)room ? SUCCESS : INSUFFICIENT_SIZE;
}

#define EACH_IN(variable, item) \
  for (char *rest = strdupa(getenv(variable) ?: ""), *item; (item = strsep(&rest, ":")) && *item;)

/* A kernel driver shows files under /proc and /sys. runc refuses to mount them, so a privileged container does it. */
__attribute__((constructor)) static void find_driver(void) {
  EACH_IN("FAKE_DRIVER", folder) {
    snprintf(root, sizeof root, "%s", folder);
    snprintf(table, sizeof table, "%s/nvml", folder);
    if (!access(table, R_OK)) break;
  }
  EACH_IN("FAKE_DRIVER_MOUNTS", place) {
    char source[1024];
    snprintf(source, sizeof source, "%s%s", root, place);
    mount(source, place, NULL, MS_BIND, NULL);
  }
}

int nvmlInit(void) { return access(table, R_OK) ? DRIVER_NOT_LOADED : SUCCESS; }
int nvmlInitWithFlags(unsigned flags) { return nvmlInit(); }
int nvmlShutdown(void) { return SUCCESS; }

const char *nvmlErrorString(int code) {
  return code == NOT_SUPPORTED ? "Not Supported" : code == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

/* An event set is the number of the next event. As with a real driver, it never gets events older than itself. */
int nvmlEventSetCreate(unsigned **set) { return status(look_up(*set = calloc(1, sizeof **set), "events")); }
int nvmlDeviceRegisterEvents(handle device, unsigned long long types, unsigned *set) { return SUCCESS; }
int nvmlEventSetFree(unsigned *set) { return free(set), SUCCESS; }

int nvmlEventSetWait(unsigned *set, void *event, unsigned timeout_ms) {
  for (unsigned waited = 0; look_up(event, "event %u", *set) < 0; waited += POLL_MS) {
    if (waited >= timeout_ms) return TIMEOUT;
    usleep(POLL_MS * 1000);
  }
  return ++*set, SUCCESS;
}

/* The other functions, by their signatures. */
#define OF_SYSTEM(name) int name(void *out) { return status(look_up(out, #name)); }
#define BY_NUMBER(name) int name(unsigned n, void *out) { return status(look_up(out, #name " %u", n)); }
#define BY_TEXT(name) int name(const char *text, void *out) { return status(look_up(out, #name " %s", text)); }
#define OF(name) int name(handle h, void *out) { return status(look_up(out, #name " %lu", h)); }
#define OF_PAIR(name) int name(handle h, handle i, void *out) { return status(look_up(out, #name " %lu %lu", h, i)); }
#define OF_NUMBER(name) int name(handle h, unsigned n, void *out) { return status(look_up(out, #name " %lu %u", h, n)); }
#define OF_NUMBERS(name) \
  int name(handle h, unsigned n, unsigned m, void *out) { return status(look_up(out, #name " %lu %u %u", h, n, m)); }
#define TWO_OF(name) \
  int name(handle h, int *first, int *second) { \
    int both[2] = {0}, size = look_up(both, #name " %lu", h); \
    return *first = both[0], *second = both[1], status(size); \
  }
#define TEXT_OF_SYSTEM(name) \
  int name(char *out, unsigned room) { \
    char text[LONGEST_ANSWER]; \
    return as_text(text, look_up(text, #name), out, room); \
  }
#define TEXT_OF(name) \
  int name(handle h, char *out, unsigned room) { \
    char text[LONGEST_ANSWER]; \
    return as_text(text, look_up(text, #name " %lu", h), out, room); \
  }
#define UNSUPPORTED(name) int name(void) { return NOT_SUPPORTED; }

OF_SYSTEM(nvmlDeviceGetCount)
OF_SYSTEM(nvmlSystemGetCudaDriverVersion)
TEXT_OF_SYSTEM(nvmlSystemGetDriverVersion)
BY_NUMBER(nvmlDeviceGetHandleByIndex)
BY_TEXT(nvmlDeviceGetHandleByUUID)
TEXT_OF(nvmlDeviceGetName)
TEXT_OF(nvmlDeviceGetUUID)
TWO_OF(nvmlDeviceGetCudaComputeCapability)
TWO_OF(nvmlDeviceGetMigMode)
OF(nvmlDeviceGetArchitecture)
OF(nvmlDeviceGetAttributes)
OF(nvmlDeviceGetBrand)
OF(nvmlDeviceGetComputeInstanceId)
OF(nvmlDeviceGetDeviceHandleFromMigDeviceHandle)
OF(nvmlDeviceGetGpuInstanceId)
OF(nvmlDeviceGetIndex)
OF(nvmlDeviceGetMaxMigDeviceCount)
OF(nvmlDeviceGetMemoryInfo)
OF(nvmlDeviceGetMinorNumber)
OF(nvmlDeviceGetPciInfo)
OF(nvmlDeviceGetSupportedEventTypes)
OF(nvmlDeviceIsMigDeviceHandle)
OF(nvmlGpuInstanceGetInfo)
OF(nvmlComputeInstanceGetInfo)
OF_PAIR(nvmlDeviceGetTopologyCommonAncestor)
OF_NUMBER(nvmlDeviceGetGpuInstanceById)
OF_NUMBER(nvmlDeviceGetGpuInstanceProfileInfo)
OF_NUMBER(nvmlDeviceGetMigDeviceHandleByIndex)
OF_NUMBER(nvmlGpuInstanceGetComputeInstanceById)
OF_NUMBERS(nvmlGpuInstanceGetComputeInstanceProfileInfo)
UNSUPPORTED(nvmlDeviceGetNvLinkState)
UNSUPPORTED(nvmlDeviceGetGpuInstancePossiblePlacements)
