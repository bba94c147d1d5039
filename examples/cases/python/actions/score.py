import os
import time


def main(event):
    print("scoring", event["customer"])
    score = min(99, 5 * event["orders"] + event["total"] // 100)
    return {
        "outputFields": {
            "score": score,
            "tags": ["vip-gold" if score > 50 else "vip"],
            "region": os.environ["REGION"],
            "created_at": time.time(),
        }
    }
