#!/bin/sh
# Draws clip.ivf: two seconds of spreading rings that loop without a seam. The demo
# cannot answer a keyframe request, so the clip has a keyframe every half second.
set -eu
radius='hypot(X-W/2,Y-H/2)'
ring="max(lt($radius,16),pow(0.5+0.5*cos(2*PI*($radius/70-T/2)),8)*exp(-$radius/190))"
ffmpeg -v error -y -f lavfi -i "nullsrc=size=640x360:rate=24:duration=2,format=gbrp" \
	-vf "geq=r='8+230*$ring':g='70+185*$ring':b='64+180*$ring',format=yuv420p" \
	-c:v libvpx -b:v 300k -g 12 -keyint_min 12 -auto-alt-ref 0 -bitexact "$(dirname "$0")/clip.ivf"
