#include "tests/check/soak/scenarios.h"

#define QUEUE " ! queue max-size-buffers=3 "
#define ROWS "soaksrc" QUEUE "! "
#define FIXED_ROWS "soaksrc changes=at-flush" QUEUE "! "
#define VIDEO "soaksrc kind=video" QUEUE "! flowfrommedia" QUEUE "! "
#define AUDIO "soaksrc kind=audio" QUEUE "! flowfrommedia ! "
#define EDITED " name=edited params=gain=2 "
#define SINK QUEUE "! fakesink "
#define ROUND_TRIP(encoder, decoder) FIXED_ROWS encoder QUEUE "! " decoder SINK

const SoakScenario soak_scenarios[] = {
    /* A failure of these two is GStreamer's, or the test's. */
    {"stock", .pipeline = "soaksrc" QUEUE SINK},
    {"stock-tee", .pipeline = ROWS "tee ! application/x-dataflow" SINK, SOAK_STOPS_NOISILY},

    {"map", .pipeline = ROWS "flowmap expr=y=gain*x" EDITED QUEUE "! flowfilter expr=y>4" SINK},
    {"stored-map", .pipeline = ROWS "flowmap expr=y=gain*x fuse=false" EDITED "! flowmessage ! fakesink"},
    {"reduce", .pipeline = ROWS "flowreduce by=s expr=y=gain*sum(x)" EDITED SINK},
    {"runs", .pipeline = ROWS "flowreduce by=k runs=true expr=sum(x) ! fakesink", SOAK_MANY_KERNELS},
    {"quantile", .pipeline = ROWS "flowreduce expr=median(x)" SINK, SOAK_MANY_KERNELS},
    {"broadcast", .pipeline = ROWS "flowreduce expr=y=max(x) broadcast=true" SINK},
    {"scan", .pipeline = ROWS "flowscan expr=y=gain*sum(x)" EDITED SINK},
    {"recur", .pipeline = ROWS "flowrecur by=k init=y=0 expr=y=max(y-1,x)" SINK, SOAK_MANY_KERNELS},
    {"rolling", .pipeline = ROWS "flowrolling time=t size=20 expr=y=sum(x)" SINK, SOAK_MANY_KERNELS},
    {"window", .pipeline = ROWS "flowwindow name=w time=t-x size=16 expr=sum(x)" SINK "w.late ! queue ! fakesink"},
    {"idle-window", .pipeline = ROWS "flowwindow size=100 idle-timeout=200us expr=sum(x)" SINK,
     SOAK_FREE_ROWS | SOAK_MANY_KERNELS},
    {"sort", .pipeline = ROWS "flowsort expr=x" SINK},
    {"top", .pipeline = ROWS "flowsort expr=x limit=5 ! fakesink"},
    {"histogram", .pipeline = ROWS "flowhistogram expr=x bins=4 min=0 max=24" SINK},
    {"frames", .pipeline = ROWS "flowframe width=6 height=4" QUEUE "! flowconvolve expr=y=x kernel=1;2;1" SINK},
    {"mixture", .pipeline = ROWS "flowgmm columns=x components=2 iterations=3" SINK, SOAK_MANY_KERNELS},
    {"online-mixture", .pipeline = ROWS "flowgmm columns=x components=2 mode=online step-rows=50" SINK},
    {"kernel", .pipeline = ROWS "flowkernel location=kernel.cu function=twice inputs=t outputs=y:i64" SINK,
     SOAK_NEEDS_GPU},

    {"zip", .pipeline = "soaksrc ! flowzip name=z prefixes=a_,b_ length=shortest" SINK "soaksrc ! z."},
    {"diamond",
     .pipeline = ROWS "tee name=t" QUEUE "! flowzip name=z prefixes=a_,b_" SINK "t. ! flowscan expr=y=sum(x) ! z.",
     SOAK_STOPS_NOISILY},
    {"join", .pipeline = ROWS "flowjoin name=j on=t,k" SINK "soaksrc kind=table" QUEUE "! j.table"},
    {"self-join",
     .pipeline =
         FIXED_ROWS "tee name=t ! flowjoin name=j on=k" SINK "t." QUEUE "! flowreduce by=k expr=y=sum(x) ! j.table",
     SOAK_STOPS_NOISILY | SOAK_MANY_KERNELS},
    {"exchange", .pipeline = FIXED_ROWS "flowexchange by=k" SINK, SOAK_FREE_TIMES, "dataflowmpi"},

    {"video", .pipeline = VIDEO "flowmap expr=gray=gain*gray[1,0]" EDITED "! flowtomedia" SINK},
    {"motion",
     .pipeline = VIDEO "flowrecur across=frames init=m=0 expr=m=max(m,gray) ! flowmap expr=gray=m ! flowtomedia" SINK,
     SOAK_MANY_KERNELS},
    {"each-frame", .pipeline = VIDEO "flowreduce expr=sum(gray)" SINK, SOAK_MANY_KERNELS},
    {"held-video", .pipeline = VIDEO "flowsort expr=gray per=stream ! flowtomedia" SINK, SOAK_MANY_KERNELS},
    {"audio", .pipeline = AUDIO "flowconvolve expr=ch0=ch0 kernel=1,2,1 ! flowtomedia" SINK, SOAK_MANY_KERNELS},
    {"plot", .pipeline = FIXED_ROWS "flowplot x=t y=x span=stream ! video/x-raw,width=48,height=32" SINK,
     SOAK_STOPS_NOISILY, "dataflowplot"},
    {"live-plot", .pipeline = ROWS "flowplot x=t y=x span=30 ! video/x-raw,width=48,height=32" SINK, SOAK_STOPS_NOISILY,
     "dataflowplot"},

    {"csv", .pipeline = ROUND_TRIP("flowcsvenc", "flowcsvdec"), SOAK_FREE_TIMES},
    {"json", .pipeline = ROUND_TRIP("flowjsonenc", "flowjsondec"), SOAK_FREE_TIMES},
    {"npy", .pipeline = ROUND_TRIP("flowmap keep=t,x ! flownpyenc", "flownpydec"), SOAK_FREE_TIMES},
    {"raw", .pipeline = ROUND_TRIP("flowmap keep=t,k ! flowrawenc", "flowrawdec types=t:i64,k:i64"), SOAK_FREE_TIMES},
    {"arrow", .pipeline = ROUND_TRIP("flowarrowenc", "flowarrowdec"), SOAK_FREE_TIMES, "dataflowarrow"},
    {"pulled", .pipeline = "filesrc location=input.csv ! flowcsvdec batch-rows=20" SINK, SOAK_CANNOT_SEEK | SOAK_PULLS},
    {"file-source", .pipeline = "flowfilesrc location=input.csv batch-rows=20" SINK, SOAK_CANNOT_SEEK},
    {"sweep", .pipeline = "flowsweepsrc axes=x=range(2e5) batch-rows=7e4" QUEUE "! flowreduce by=x%5 expr=sum(x)" SINK,
     SOAK_CANNOT_SEEK | SOAK_MANY_KERNELS},
    {"file-sink", .pipeline = FIXED_ROWS "flowfilesink location=output format=csv"},
    {"print", .pipeline = ROWS "flowprint", SOAK_PRINTS},
};

const guint soak_n_scenarios = G_N_ELEMENTS(soak_scenarios);
