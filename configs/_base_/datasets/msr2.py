data = dict(
    path="data/msr2",
    format=dict(type="MSRActionII"),
    trimmed=dict(path="kth", format=dict(type="KTH"), skip_missing=True),
)
