"""Parts that own a target, a loss and a prediction."""
