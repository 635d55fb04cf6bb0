"""From a network's outputs to candidates. A readout is the half of a decoder that needs no torch."""
