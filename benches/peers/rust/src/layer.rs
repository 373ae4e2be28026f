//! A single layer on a library GEMM, in row blocks, so that each pass finds its block in cache.

use std::{hint::black_box, iter::zip};

use crate::common::{Aligned, Layer, Problem, best};
use crate::hand::{masked, relu_layer, report_fastest};
use crate::matmul::Backend;

/// Adds the gradient in the weights and biases to `g`, and writes the masked gradient in `x`.
fn backward(gemm: Backend, l: &Layer, [t, x, dy]: [&[f32]; 3], g: &mut [f32], dx: &mut [f32]) {
    let rows = x.len() / l.i;
    gemm.mul([l.i, l.o, rows], (x, true), (dy, false), &mut g[l.w..], true);
    for row in dy.chunks_exact(l.o) {
        zip(&mut g[l.b..], row).for_each(|(g, dy)| *g += dy);
    }
    gemm.mul([rows, l.i, l.o], (dy, false), (&t[l.w..], true), dx, false);
    zip(dx, x).for_each(|(dx, x)| *dx = masked(*dx, *x));
}

pub fn run(p: &Problem, dy: &[f32], peer: &str, gemm: Backend) {
    let (l, [t, x, dy]) = (&p.layers[0], [&p.theta, &p.x, dy].map(Aligned::copy));
    let [mut y, mut dx, mut g] = [x.len(), x.len(), t.len()].map(Aligned::zeros);
    report_fastest(p, peer, "layer_forward", 2 * p.n, |block| {
        let len = block * p.width;
        let seconds = best(|| {
            for (x, y) in zip(x.chunks(len), y.chunks_mut(len)) {
                relu_layer(gemm, l, black_box(&t), x, y);
            }
        });
        p.dump(&format!("{peer}/{block}"), "layer_forward", &[&y]);
        seconds
    });
    report_fastest(p, peer, "layer_backward", 4 * p.n, |block| {
        let len = block * p.width;
        let mut call = |g: &mut [f32]| {
            for ((x, dy), dx) in zip(x.chunks(len), dy.chunks(len)).zip(dx.chunks_mut(len)) {
                backward(gemm, l, [black_box(&t), x, dy], g, dx);
            }
        };
        let seconds = best(|| call(&mut g));
        g.fill(0.0);
        call(&mut g);
        p.dump(&format!("{peer}/{block}"), "layer_backward", &[&g, &dx]);
        seconds
    });
}
