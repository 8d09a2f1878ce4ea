"""Every threshold by which `relations` and `descent` read the evidence. Amounts are in grey levels."""

# The same shot
LEAST_COVERED = 0.13  # of either picture: a quarter of a photo, inside a wide border
LEAST_AGREEING = 16  # tiles
LEAST_AGREEMENT = 0.72  # the share of the tiles that agree, where both pictures have structure
ONE_SIDED_WEIGHT = 0.3  # of a tile in which only one has any: it may be painted over, or noise

# The same shot, in perspective
LEAST_CONTAINED = 0.8  # of one picture, within the other: views that only overlap are other shots
LEAST_SEEN = 0.45  # of the original: a close-up of an emblem fits any picture that has the emblem
WHOLLY_SEEN = 0.95  # of the original, as a print of it is
LEAST_AGREEMENT_OF_A_PRINT = 0.52  # glare, bending and cut-outs spoil some tiles

# These two only spare obvious edits the work at full size.
MOST_DIFFERENCE = 14  # between small pictures, on average
MOST_PEAK = 48  # and in any place

# The surplus that a copy may have over the whole picture
MOST_SURPLUS = 1.3  # where the source's own noise, or a codec that is only estimated, is part of it
MOST_SCALED_SURPLUS = 0.65  # where it was made from this very source, with a filter that is only imitated
MOST_UNSCALED_SURPLUS = 0.22  # and without any filter
MOST_GRAIN = 0.5  # in its calmest parts, where neither compression nor scaling leaves much
MOST_TINT = 0.35

# The surplus that it may have in one block
SPOT_FLOOR = 1.3
SPOT_PER_USUAL = 4  # and this many times what a detailed block usually has,
SPOT_PER_DETAIL = 0.07  # and this share of its detail, where a filter or a codec is only imitated
SPOT_CHROMA = 2.5  # times all that, in its chroma

# Surpluses that count as none
EXACT = 0.004
NEARLY_EXACT = 0.03  # what the right filter may leave
ROUGHLY_EXACT = 0.25  # what estimated steps may hide
NO_RICHER = 0.1  # by how much a copy's surplus may exceed its source's, given another sign

# Traces of quantisation, as shares of coefficients that lie near the middle of their steps
CENTRED_UNRELATED = 0.5
CENTRED_FAINTLY = 0.545  # what a filter leaves of them
CENTRED_LEAD = 0.08  # by which a file must show more of the other's quantisation than the reverse
CENTRED_BY_CHANCE = 0.66  # the steps of two tables can fall together this often
CENTRED_SURELY = 0.75
CENTRED_ALIKE = 0.9  # both ways: the two have one table, on one grid

# By what factor a source's surplus must exceed its copy's
LOSS = 3  # if the remake is nearly exact, or what differs is plainly detail that the copy dropped
CLEAR_LOSS = 6.5  # if it is so only in part
ROUGH_LOSS = 1.4  # where estimated steps leave the copy a surplus in any case
SLIGHT_LOSS = 1.15  # where the two have one table, and only clipping tells them apart
MOSTLY_DROPPED = 0.75  # of the error
PARTLY_DROPPED = 0.5
COARSE = 0.5  # a source's steps, over its copy's
PLAINLY_FINE = 1.2  # a surplus in detail that the copy is too small for

# Edits
ENLARGED = 1.12  # a ratio of sizes
MOST_FINE_SHARE = 0.2  # of an enlargement's surplus, in detail that its source is too small for
SEAM = 2.0  # an outline this much stronger than the edges beside it is that of a picture laid on something
