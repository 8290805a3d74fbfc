import sys

from docs_source.pages import main

sys.exit(main(sys.argv[1:]))
