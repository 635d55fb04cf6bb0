data = dict(path="data/svw", format=dict(type="SVW", split=1), holdout_share=0.1)
