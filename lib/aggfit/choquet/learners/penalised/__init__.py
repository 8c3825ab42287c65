"""Herin's learners: Algorithm 1, Algorithm 2, L1 and L2, without the matrix P.

The words of this folder:

    design         P: a row for each example and a column for each coalition, so that the gaps are P m
    gap            the first alternative's score less the second's
    margin         the gap that a preference asks for: 1
    slack          an example's gap less its target
    raw masses     a learner's masses, before they are scaled to sum to 1
    members        which criteria are in each term: 1 in a minimum, −1 in a maximum
    multiplier     α, an example's variable in the dual
    kernel, Gram   P diag(m²) Pᵀ, the matrix of that dual
    price          a coalition's entry of Pᵀα: how much the examples pull on its mass
    working set    the examples whose multipliers may move. The rest stay at a bound
    cut            a constraint of monotonicity, added only once the masses break it
    chain          an alternative's nested coalitions, from sorting its values
    table          an array with a value for each of the 2ⁿ coalitions
"""
