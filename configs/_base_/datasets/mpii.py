data = dict(path="data/mpii", format=dict(type="MPIICooking", split=1))
