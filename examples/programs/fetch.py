import sys
from urllib.request import ProxyHandler, build_opener

with build_opener(ProxyHandler({})).open(sys.argv[1]) as response:
    sys.stdout.buffer.write(response.read())
