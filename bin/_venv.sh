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

# Removes what a site never reads: the bytecode of pip and setuptools, and some 30 MB of
# translations into languages that MeshThreads does not speak.
slim() {
    packages=$(echo "$root"/.venv/lib/*/site-packages)
    find "$packages" -name __pycache__ -prune -exec rm -r {} +
    find "$packages" -path '*/locale/*/LC_MESSAGES' -prune | while read -r catalogue; do
        language=${catalogue%/*}
        language=${language##*/}
        [ "$language" = en ] || [ -d "$root/meshsite/locale/$language" ] || echo "$catalogue"
    done | tr '\n' '\0' | xargs -0 rm -rf
}

# Makes .venv hold the requirements file $1. A copy of the file records what was installed.
ensure_venv() {
    if [ ! -x "$root/.venv/bin/python" ] || [ ! -e "$root/.venv/bin/pip" ]; then
        python=$(find_python)
        "$python" -m venv --clear "$root/.venv"
    fi
    cmp -s "$root/$1" "$root/.venv/$1" && return
    echo "Installing $1 into .venv ..." >&2
    pip_install() { "$root/.venv/bin/python" -m pip install -q --disable-pip-version-check "$@"; }
    if [ "$1" = requirements-dev.txt ] || [ -e "$root/.venv/requirements-dev.txt" ]; then
        pip_install -r "$root/$1"
    else
        pip_install --no-compile -r "$root/$1" # Python compiles the fifth of it that a site imports.
        slim
    fi
    cp "$root/$1" "$root/.venv/$1"
}
