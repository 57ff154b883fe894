/* Leads a reader through the files that one shard needs, and says what share of each it takes.
 *
 * Shards do not communicate, so each works out the same cuts from the files alone. Text is cut by the bytes of the
 * files, one after another. Other formats are cut by rows, which a first pass counts without converting any. */
#pragma once

#include "common/formats/layers.h"

G_BEGIN_DECLS

typedef struct FlowSharding FlowSharding;

/* Borrows `files`, which are FlowFiles. */
FlowSharding *flow_sharding_new(FlowShard shard, const GPtrArray *files, FlowOnError on_error);
void flow_sharding_free(FlowSharding *sharding);

/* Before a parser is given the top of these layers, over that file: sets its `share`. */
gboolean flow_sharding_begin_input(FlowSharding *sharding, guint index, FlowLayers *layers, gboolean is_survey,
                                   GError **error);
/* Before the layers go. */
void flow_sharding_end_input(FlowSharding *sharding, const FlowLayers *layers);

/* Whether the share is not known until the length of the text is. The parser must then be left alone. */
gboolean flow_sharding_is_sizing(const FlowSharding *sharding);
/* Reads on. After FLOW_READ_END, the file is to be begun again. */
FlowRead flow_sharding_size_text(const FlowLayers *layers, GError **error);

/* The survey has reached the end of the present input. */
void flow_sharding_pass_surveyed(FlowSharding *sharding);
/* After the survey: the file to parse first. */
guint flow_sharding_start(FlowSharding *sharding);

/* Takes a parser's batch, and gives it with the whole table's row(); NULL if it has no rows. */
FlowBatch *flow_sharding_place(FlowSharding *sharding, FlowBatch *batch);
/* After a parser's FLOW_READ_END. FLOW_READ_BUSY sets the file to go on with. The other results are the last, and
 * FLOW_READ_BATCH is the one batch of a shard with no rows. */
FlowRead flow_sharding_move_on(FlowSharding *sharding, guint *index, FlowBatch **batch, GError **error);

/* How much of the shard's own part is done, from 0 to 1, once the files are read up to this byte. */
double flow_sharding_progress(const FlowSharding *sharding, guint64 position);

G_END_DECLS
