# Sourced by the scripts beside it. Sets $root and defines ensure_venv.
root=$(cd "$(dirname "$0")/.." && pwd)

find_python() {
    for candidate in python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "MeshThreads needs Python 3.11 or later, and none is on the PATH." >&2
    return 1
}

# Makes .venv hold the requirements file $1. A copy of the file records what was installed.
ensure_venv() {
    if [ ! -x "$root/.venv/bin/python" ] || [ ! -e "$root/.venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv --clear "$root/.venv"
    fi
    if ! cmp -s "$root/$1" "$root/.venv/$1"; then
        echo "Installing $1 into .venv ..." >&2
        "$root/.venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/$1"
        cp "$root/$1" "$root/.venv/$1"
    fi
}
