data = dict(path="data/thumos14", format=dict(type="THUMOS14"), trimmed=dict(path="ucf101", share=1.0))
val_evaluator = [
    dict(type="DetectionMAP", protocol="thumos14", tiou=(0.1, 0.2, 0.3, 0.4, 0.5)),
    dict(type="ProposalRecall"),
]
