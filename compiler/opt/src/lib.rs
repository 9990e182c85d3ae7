//! Scalar passes: inlining, folding, value numbering, promotion, unrolling and hoisting.
