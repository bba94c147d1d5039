#!/bin/sh
# Pushes, then releases, trying each step three times. The key makes a second release harmless.
set -u
version=$1

retry() {
    for attempt in 1 2 3; do
        "$@" && return
        [ $? = 1 ] && break  # refused: trying again would not help
        echo "attempt $attempt failed: $1 $2" >&2
    done
    echo "gave up on $1 $2" >&2
    exit 1
}

retry git push origin main
revision=$(cloud revision) || exit 1
retry cloud release "$version" --key "release-$version" --revision "$revision"
echo "deployed $version"
