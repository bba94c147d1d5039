import getpass
import sys

user = input("User: ")
if getpass.getpass() != "correct horse":
    sys.exit("Access denied")
print(f"\033[32m✓\033[0m Welcome, {user}")
