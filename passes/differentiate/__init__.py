"""Differentiation of core form, source to source.

It emits only ops that it can differentiate again, so nesting needs no rules of its own. Each
*round* answers the requests whose callees lead to no other request, and is followed by `simplify`.
`pipeline.py` lists the passes, and rounds.py has most of them.

    activity.py      which values need a derivative
    probes.py        the same for the values of a source module
    storage.py       which objects are overwritten
    tables.py        a row per op for each of these, and no default
    partials.py      the calculus of scalar ops; choices.py has select, minimum and maximum
    twins.py         what tangents.py (forward mode) and shadows.py (reverse mode) share
    reversal.py      the reverse sweep, with cotangents.py; residuals.py gives it forward values
    undo.py          arrays whose stores are undone, so that their loads need no tape
    carried_shadows.py
                     arrays that a loop replaces in each iteration
    checkpoints.py   loops that trade time for memory; long_loops.py chooses them unasked
    winners.py       loops that pick a least or greatest value
    ties.py          reductions whose terms tie
    sides.py         kinks whose side a test or a sign has chosen
    shared_sides.py  the same across memory and calls, with numbering.py and influence.py
    wide_sums.py     long sums of f32, carried in f64
    parallel.py      sums that run on several threads
    zeros.py         structural and vanishing zeros; tracked_matmul.py has them for matrices
    poles.py         where a zero may meet an infinite slope, from singularities.py and
                     dependences.py; tracking.py chooses each product by that
    squares.py       powers of roots at zero; kinks.py has formulas in `abs`
    divisors.py      quotients whose cotangent would underflow
    speculation.py   products with no test for zero, checked afterwards
    traces.py        forward mode on sets of inputs, for sparsity; opacity.py judges rules for it
    nans.py          the op at which a NaN arose, for `find_nans`
"""
