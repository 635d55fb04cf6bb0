# For the usual 103/47 split, set format.split_list to its videos.txt.
data = dict(path="data/ucf_sports", format=dict(type="UCFSports"), val_share=0.25, holdout_share=0.1)
