"""Serves a video at four times its pace on FFmpeg's HTTP server: python stream_server.py VIDEO ADDRESS."""

import sys
import time

import av

with av.open(sys.argv[1]) as source:
    print("ready", flush=True)
    with av.open(sys.argv[2], "w", "mpegts", container_options={"listen": "1", "flush_packets": "1"}) as out:
        stream, started = out.add_stream_from_template(source.streams.video[0]), None
        for packet in source.demux(video=0):
            if packet.dts is not None:
                due, packet.stream = float(packet.dts * packet.time_base), stream
                out.mux(packet)
                started = started or time.monotonic()
                time.sleep(max(started + due / 4 - time.monotonic(), 0))
