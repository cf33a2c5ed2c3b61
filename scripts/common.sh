# What the scripts share. Sourcing it moves to the root of the repository.
set -eu
cd "$(dirname "$0")/.."

is_installed() {
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_get() {
    if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >/dev/null
}

refresh_package_lists() {
    [ -n "${refreshed:-}" ] || apt_get update
    refreshed=yes
}

# Installs those of the named Debian packages that are missing. Where there is no apt, the
# dependencies are the user's to install, and CMake names any that it cannot find.
install_packages() {
    command -v apt-get >/dev/null || return 0
    missing=
    for package; do
        is_installed "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    refresh_package_lists
    apt_get install -y --no-install-recommends $missing
}

# Installs the first of the named packages that this release has, unless one is there already.
install_one_of() {
    command -v apt-get >/dev/null || return 0
    for package; do
        ! is_installed "$package" || return 0
    done
    refresh_package_lists
    for package; do
        if apt-cache policy "$package" | grep -q '^ *[^ ]*: [0-9]'; then
            install_packages "$package"
            return
        fi
    done
    echo "apt has none of: $*. Use Debian 12, Ubuntu 24.04 or later, or add apt.llvm.org." >&2
    exit 1
}

install_build_tools() {
    install_packages gcc libc6-dev cmake ninja-build pkg-config libcjson-dev libcmocka-dev \
        libprotobuf-c-dev protobuf-c-compiler libxxhash-dev uthash-dev
    install_one_of llvm-19-dev llvm-22-dev llvm-21-dev llvm-20-dev llvm-18-dev
}

# Makes $venv hold the pinned Python tools. The copy of the list comes last, so an interrupted
# installation starts again.
venv=$PWD/.cache/venv
make_venv() {
    ! cmp -s tests/requirements.txt "$venv/requirements.txt" || return 0
    install_packages python3 python3-venv
    echo "Installing the Python test tools in $venv" >&2
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt "$venv/requirements.txt"
}

# What the tests compile for other machines with, and run the results under.
install_cross_tools() {
    case $(uname -m) in
    x86_64) other_machine="gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;;
    *) other_machine="gcc-x86-64-linux-gnu libc6-dev-amd64-cross" ;;
    esac
    install_packages $other_machine gcc-arm-linux-gnueabihf libc6-dev-armhf-cross \
        gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-user qemu-system-arm
    install_one_of lld-19 lld-22 lld-21 lld-20 lld-18
}

# Builds everything in a configured folder, and runs the tests on it. Other arguments go to pytest.
test_build() {
    folder=$1
    shift
    cmake --build "$folder" --parallel "$(nproc)"
    ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error
    TGCC=$PWD/$folder/tgcc "$venv/bin/pytest" --quiet -n "$(nproc)" --dist loadfile tests "$@"
}

# The programs that hold compiled random graphs to the interpreter.
random_tests="differential_model_test codegen_network_test codegen_product_test codegen_random_test
    codegen_gradient_test"
