data = dict(path="data/ucf101", format=dict(type="UCF101", split=1))
