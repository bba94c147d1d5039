"""call_main.py ENTRY FIXTURE ANSWER CACHE. The work is in a module, as a script is compiled each time."""

import sys

if __name__ == "__main__":
    sys.path.insert(0, __file__.rpartition("/")[0])
    __import__("repterm_action").main()
