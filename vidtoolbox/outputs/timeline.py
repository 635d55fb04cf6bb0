"""`predict --out FILE.html`: timelines on which the predictions can be checked and corrected."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from vidtoolbox.outputs.base import Labelled, Origin, Writer
from vidtoolbox.registry import WRITERS
from vidtoolbox.report.entries import candidate_row, describe_task, lowest_score_kept, trained_on_sentence, video_entry
from vidtoolbox.report.page import render_page
from vidtoolbox.splits.seen import with_content
from vidtoolbox.structures import VideoRecord
from vidtoolbox.tasks import task_named


@WRITERS.register_module(".html")
class TimelineWriter(Writer):
    """A page with a timeline for each video, which plays where it is clicked, and takes corrections."""

    takes_every_score = True

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        origin = self.origin or Origin("", task_named("detect"), 0.0)
        threshold = origin.threshold if origin.task.has_threshold else 0.0
        floor = lowest_score_kept((found.score for video in videos for found in video.predictions), threshold)
        entries = [
            video_entry(video.name, video.source, path, video.result)
            | {
                "found": [
                    candidate_row(f.label, f.start, f.end, f.score) for f in video.predictions if f.score >= floor
                ]
            }
            for video in videos
        ]
        # The browser keeps marks under it, so it stays the same when the page is written again with more results.
        class_names = list(videos[0].result.class_names)
        identity = hashlib.sha256(json.dumps([str(path.resolve()), class_names]).encode()).hexdigest()[:16]
        facts = [origin.sentence] if origin.sentence else []
        if origin.seen is not None:
            seen = [own in origin.seen for own in with_content(VideoRecord(v.name, Path(v.source)) for v in videos)]
            entries = [entry | {"trained_on": is_seen} for entry, is_seen in zip(entries, seen)]
            facts.append(trained_on_sentence(sum(seen), len(entries)))
        failed = [{"name": name, "source": "", "failed": reason} for name, reason in origin.failures.items()]
        data = {"title": "Predictions", "id": identity, "facts": facts, "threshold": threshold, "floor": floor}
        data |= {"is_ranked": origin.seen is None, "videos": entries + failed}
        return render_page(data | describe_task(origin.task, class_names))
