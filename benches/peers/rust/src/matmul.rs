//! One row-major GEMM interface over several libraries.
use faer::{Accum, MatMut, MatRef, Par};

type Cblas = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    i32,
    i32,
    i32,
    f32,
    *const f32,
    i32,
    *const f32,
    i32,
    f32,
    *mut f32,
    i32,
);
type Dnnl = unsafe extern "C" fn(
    u8,
    u8,
    i64,
    i64,
    i64,
    f32,
    *const f32,
    i64,
    *const f32,
    i64,
    f32,
    *mut f32,
    i64,
) -> i32;

#[derive(Clone, Copy)]
pub enum Backend {
    Faer,
    Gemm,
    MatrixMultiply,
    Cblas(Cblas),
    Dnnl(Dnnl),
}

/// The Rust crates, plus each `name:symbol:library` in the space-separated PEERS_BLAS.
pub fn backends() -> Vec<(String, Backend)> {
    let crates = [
        ("faer", Backend::Faer),
        ("gemm", Backend::Gemm),
        ("matrixmultiply", Backend::MatrixMultiply),
    ];
    let mut all: Vec<_> = crates.map(|(name, b)| (format!("hand-{name}"), b)).into();
    for spec in std::env::var("PEERS_BLAS").unwrap_or_default().split_whitespace() {
        let [name, symbol, path] = spec.splitn(3, ':').collect::<Vec<_>>()[..] else {
            panic!("name:symbol:library")
        };
        // SAFETY: the symbol is dnnl_sgemm or an LP64 cblas_sgemm, and the library is never unloaded.
        let backend = unsafe {
            let library = Box::leak(Box::new(libloading::Library::new(path).unwrap()));
            match symbol {
                "dnnl_sgemm" => Backend::Dnnl(*library.get(symbol.as_bytes()).unwrap()),
                _ => Backend::Cblas(*library.get(symbol.as_bytes()).unwrap()),
            }
        };
        all.push((format!("hand-{name}"), backend));
    }
    all
}

impl Backend {
    /// `c[m, n] = a[m, k] b[k, n]`, or `+=` with `add`. A true flag: that operand is stored transposed.
    pub fn mul(
        self,
        [m, n, k]: [usize; 3],
        (a, ta): (&[f32], bool),
        (b, tb): (&[f32], bool),
        c: &mut [f32],
        add: bool,
    ) {
        let (a, b, c) = (a[..m * k].as_ptr(), b[..k * n].as_ptr(), c[..m * n].as_mut_ptr());
        let (lda, ldb, ldc) =
            ((if ta { m } else { k }) as isize, (if tb { k } else { n }) as isize, n as isize);
        let strides = |t, ld| if t { (1, ld) } else { (ld, 1) };
        let ((ra, ca), (rb, cb), beta) = (strides(ta, lda), strides(tb, ldb), add as u8 as f32);
        // SAFETY: the slicing above checked all three extents.
        unsafe {
            match self {
                // faer is column-major first, so hand it the transposed product.
                Backend::Faer => faer::linalg::matmul::matmul(
                    MatMut::from_raw_parts_mut(c, n, m, 1, ldc),
                    if add { Accum::Add } else { Accum::Replace },
                    MatRef::from_raw_parts(b, n, k, cb, rb),
                    MatRef::from_raw_parts(a, k, m, ca, ra),
                    1.0f32,
                    Par::Seq,
                ),
                Backend::Gemm => gemm::gemm(
                    m,
                    n,
                    k,
                    c,
                    1,
                    ldc,
                    add,
                    a,
                    ca,
                    ra,
                    b,
                    cb,
                    rb,
                    beta,
                    1.0,
                    false,
                    false,
                    false,
                    gemm::Parallelism::None,
                ),
                Backend::MatrixMultiply => {
                    matrixmultiply::sgemm(m, k, n, 1.0, a, ra, ca, b, rb, cb, beta, c, ldc, 1)
                }
                Backend::Cblas(f) => f(
                    101,
                    111 + ta as i32,
                    111 + tb as i32,
                    m as _,
                    n as _,
                    k as _,
                    1.0,
                    a,
                    lda as _,
                    b,
                    ldb as _,
                    beta,
                    c,
                    ldc as _,
                ),
                Backend::Dnnl(f) => {
                    let flag = |t| if t { b'T' } else { b'N' };
                    assert_eq!(
                        f(
                            flag(ta),
                            flag(tb),
                            m as _,
                            n as _,
                            k as _,
                            1.0,
                            a,
                            lda as _,
                            b,
                            ldb as _,
                            beta,
                            c,
                            ldc as _
                        ),
                        0
                    )
                }
            }
        }
    }
}
