# What the scripts share. Source it; it moves to the project's root.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(
    build-essential cmake ninja-build pkgconf ca-certificates protobuf-c-compiler
    libuv1-dev libgrpc-dev libprotobuf-c-dev libyaml-dev libmicrohttpd-dev libgnutls28-dev libcurl4-openssl-dev libssl-dev
    libisal-dev zlib1g-dev libzstd-dev libsnappy-dev liblz4-dev libpcre2-dev libxxhash-dev libcrypt-dev libsqlite3-dev
    librdkafka-dev
)
# shellcheck disable=SC2034 # for the scripts that test
test_packages=(
    libcmocka-dev protobuf-compiler openssl python3-pytest python3-pytest-xdist python3-grpcio python3-protobuf
    python3-yaml python3-zstandard python3-lz4 python3-snappy python3-confluent-kafka libyajl-dev
)

# Installs those of the Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "No apt-get here, so these must be installed by other means: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || true # one dead source is no reason to give up
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER [CMAKE OPTIONS]
configure() {
    install_packages "${build_packages[@]}"
    cmake -S . -B "$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# build_release TARGETS: the programs land in build/.
build_release() {
    configure build/release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD/build"
    cmake --build build/release --target "$@" >&2
}

# build_sanitized TARGETS: with ASan and UBSan, in build/test/.
build_sanitized() {
    configure build/test -DCMAKE_BUILD_TYPE=Debug -DPROFCOL_SANITIZE=ON -DPROFCOL_TESTS=ON -DPROFCOL_WERROR=ON
    cmake --build build/test --target "$@"
}

collector_module=tests/interop/otelcol
comparison_module=bench/compare
# shellcheck disable=SC2034 # for scripts/interop and scripts/lint
go_service_module=tests/interop/go_service

# Stops unless Go is new enough for the real Collector. Debian 12's own is not, so this cannot install it.
require_go() {
    local needed found
    needed=$(sed -n 's/^go //p' $collector_module/go.mod)
    found=$(go env GOVERSION 2>/dev/null) || true
    if ! printf '%s\n' "go$needed" "$found" | sort --version-sort --check=quiet; then
        echo "$0 needs Go $needed or newer on the PATH, for $collector_module; it found ${found:-none}." >&2
        echo "Building and testing profcol itself need no Go." >&2
        exit 1
    fi
}

# run_go MODULE COMMAND ARGS: one set of flags lets all callers share Go's cache.
run_go() {
    require_go
    CGO_ENABLED=0 go -C "$1" "$2" -buildvcs=false "${@:3}"
}

# build_collector NAME [GO FLAGS]: the real Collector, as build/NAME. The first build takes minutes.
build_collector() {
    run_go $collector_module build -ldflags="-s -w" "${@:2}" -o "$PWD/build/$1" .
}

# The program that measures it beside profcol, as build/compare_bench.
build_comparison() {
    run_go $comparison_module build -o "$PWD/build/compare_bench" .
}

run_pytest() {
    PROFCOL=$PWD/${tested_build:-build/test}/profcol /usr/bin/python3 -m pytest -q -n 3 "$@"
}
