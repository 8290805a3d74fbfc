# A `harmless` Xid comes from an application's error or records a recovery. It does not show a faulty GPU.

meanings:
  13: a graphics engine exception
  31: a page fault in GPU memory
  43: a program's channel was stopped
  45: clean-up after an earlier error
  48: a double-bit ECC error
  63: a memory row or page was marked for retirement
  64: a memory row or page could not be retired
  74: an NVLink error
  79: the GPU has fallen off the bus
  94: a contained memory error
  95: an uncontained memory error
  119: the GPU's system processor timed out
harmless: [13, 31, 43, 45, 63, 94]
