"""From a video to a network's inputs. A feed is the half of a front end that needs no torch."""
