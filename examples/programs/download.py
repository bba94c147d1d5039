import time

for done in range(21):
    bar = "█" * done + "░" * (20 - done)
    print(f"\rDownloading \033[36m{bar}\033[0m {done * 5:3}%", end="", flush=True)
    time.sleep(0.03)  # stands for the work
print("\n\033[32m✓\033[0m Saved")
