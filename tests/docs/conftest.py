import sys

from gpu_conformance.layout import DATA

sys.path.append(str(DATA))  # for docs_source, which is not installed
