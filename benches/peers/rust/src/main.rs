//! Usage: peers [JOB,...] [n,d,width,depth ...]
mod candle;
mod common;
mod hand;
mod layer;
mod matmul;

use common::{BATCH, ELEMENTWISE_SIZES, Problem, Request};

fn main() -> Result<(), String> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let request = Request::parse(&args)?;
    let only = std::env::var("PEERS_ONLY").ok();
    let chosen =
        |peer: &str| only.as_ref().is_none_or(|list| list.split(',').any(|name| name == peer));
    let mut backends = matmul::backends();
    backends.retain(|(peer, _)| chosen(peer));
    for p in request.shapes.iter().map(|&shape| Problem::new(shape)) {
        if request.wants("grad") {
            backends.iter().for_each(|(peer, gemm)| hand::grad(&p, peer, *gemm));
            if chosen("candle") {
                candle::grad(&p);
            }
        }
        if request.wants("vb_step") && p.n >= BATCH {
            backends.iter().for_each(|(peer, gemm)| hand::vb_step(&p, peer, *gemm));
            if chosen("candle") {
                candle::vb_step(&p);
            }
        }
        if request.wants("predict") {
            for (job, rows) in [("predict", p.n), ("predict_1row", 1)] {
                let draws = p.draws(rows);
                backends
                    .iter()
                    .for_each(|(peer, gemm)| hand::predict(&p, peer, *gemm, job, rows, &draws));
                if chosen("candle") {
                    candle::predict(&p, job, rows, &draws);
                }
            }
        }
        if request.wants("layer") {
            let (p, dy) = p.square_layer();
            backends.iter().for_each(|(peer, gemm)| layer::run(&p, &dy, peer, *gemm));
        }
    }
    if request.wants("elementwise") {
        ELEMENTWISE_SIZES.into_iter().for_each(hand::elementwise);
    }
    Ok(())
}
