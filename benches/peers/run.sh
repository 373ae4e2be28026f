#!/usr/bin/env bash
# Usage: run.sh [PEER,... [JOB,... [n,d,width,depth ...]]]      (see README.md)
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)

peers=${1:-all} jobs=${2:-all} shapes=("${@:3}")
[ "$peers" != all ] || peers=cpu,heavytail,rust,jax,numpyro,torch-eager,torch-compile
[ "$jobs" != all ] || jobs=grad,vb_step,predict,layer,elementwise,fused
[ $# -gt 2 ] || mapfile -t shapes <"$here/shapes.txt"

refuse() {
    echo "$1" >&2
    exit 2
}
for job in ${jobs//,/ }; do
    [[ $job =~ ^(grad|vb_step|predict|layer|elementwise|fused|nuts)$ ]] || refuse "unknown job: $job"
done
for shape in "${shapes[@]}"; do
    [[ $shape =~ ^([1-9][0-9]*,){3}[1-9][0-9]*$ ]] || refuse "not a shape n,d,width,depth: $shape"
done

jax_python=${PEERS_JAX_PYTHON:-python3} torch_python=${PEERS_TORCH_PYTHON:-python3}
target=${PEERS_TARGET_DIR:-$root/target/peers}
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 RAYON_NUM_THREADS=1
export TORCHINDUCTOR_COMPILE_THREADS=1 TORCHINDUCTOR_CPP_WRAPPER=${TORCHINDUCTOR_CPP_WRAPPER-1}
export JAX_PLATFORMS=cpu PYTHONDONTWRITEBYTECODE=1
export XLA_FLAGS=${XLA_FLAGS---xla_cpu_prefer_vector_width=512}
# Holds the peers to the instructions of one of our backends. Only the libraries of PEERS_BLAS obey:
# the others, JAX too, pick their matrix kernels at run time.
cpu=native
if [ -n "${PEERS_ISA-}" ]; then
    case $PEERS_ISA in
    avx2) cpu=x86-64-v3 limits=(Haswell AVX2) ;;
    sse) cpu=x86-64-v2 limits=(Nehalem SSE41) ;;
    *) refuse "unknown instruction set: $PEERS_ISA" ;;
    esac
    [[ ! $peers =~ jax|numpyro|torch ]] || refuse "JAX and torch cannot be held to an instruction set"
    export OPENBLAS_CORETYPE=${limits[0]} ONEDNN_MAX_CPU_ISA=${limits[1]}
    PEERS_ONLY=$(for blas in ${PEERS_BLAS-}; do printf 'hand-%s,' "${blas%%:*}"; done)
    [[ -n $PEERS_ONLY || $peers != *rust* ]] || refuse "PEERS_ISA needs a library in PEERS_BLAS"
    export PEERS_ONLY
    target=$target/$PEERS_ISA
fi
# Keep freed memory, so that peers which allocate are not timed taking page faults.
export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=17179869184

pin() { taskset -c "${PEERS_CORE:-1}" "$@"; }
measure() { pin "$@" "$jobs" "${shapes[@]}"; }

# We get the default compiler flags, whatever the caller's environment holds.
versus=(env -u CARGO_ENCODED_RUSTFLAGS RUSTFLAGS=
    cargo bench -q --manifest-path "$root/Cargo.toml" --bench versus)

# Everything is built first, so that the timings are close together.
for peer in ${peers//,/ }; do
    case $peer in
    heavytail | heavytail/*) "${versus[@]}" --no-run ;;
    rust)
        RUSTFLAGS="-C target-cpu=$cpu" cargo build -q --release --locked \
            --manifest-path "$here/rust/Cargo.toml" --target-dir "$target"
        ;;
    cpu)
        mkdir -p "$target"
        cc -O2 -march=native "$here/peak.c" -o "$target/peak"
        ;;
    jax | numpyro | torch-eager | torch-compile) ;;
    *) refuse "unknown peer: $peer" ;;
    esac
done

for peer in ${peers//,/ }; do
    case $peer in
    heavytail) measure "${versus[@]}" -- ;;
    heavytail/*) HEAVYTAIL_BACKEND=${peer#*/} measure "${versus[@]}" -- ;;
    rust) measure "$target/release/peers" ;;
    cpu) pin "$target/peak" ;;
    jax)
        measure "$jax_python" "$here/bench_jax.py"
        [[ $jobs != *fused* ]] || pin "$jax_python" "$here/bench_jax_fused.py"
        ;;
    numpyro) measure "$jax_python" "$here/bench_numpyro.py" ;;
    torch-eager) measure "$torch_python" "$here/bench_torch.py" ;;
    torch-compile)
        # conda-forge's torch keeps SLEEF in a library of its own, which Inductor's SIMD code
        # needs but does not link.
        sleef=$("$torch_python" -c 'import sys; print(sys.prefix)')/lib/libsleef.so
        [ -e "$sleef" ] || sleef=
        LD_PRELOAD=$sleef PEERS_COMPILE=1 measure "$torch_python" "$here/bench_torch.py"
        ;;
    esac
done
