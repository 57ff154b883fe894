#include "plugins/arrow/source.h"

#include "plugins/arrow/footer.h"
#include "plugins/arrow/guard.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <utility>

using arrow::Result;
using arrow::Status;
using std::shared_ptr;

constexpr int64_t MEBIBYTE = 1 << 20;

/* Arrow's default keeps tens of megabytes more, is no faster here, and hides its blocks from the sanitisers. */
static arrow::MemoryPool *pool() {
  return arrow::system_memory_pool();
}

/* Where a record batch or a row group lies, as seen from a share. */
enum class Side : uint8_t { PASSED, EARLIER, WITHIN, LATER };

static bool is_wanted(Side side) {
  return side == Side::EARLIER || side == Side::WITHIN;
}

static FlowArrowEvent leave_out(Side side) {
  return side == Side::PASSED ? FLOW_ARROW_BUSY : FLOW_ARROW_END;
}

/* What the three containers share. */
struct FlowArrowSource {
  FlowInput *input = nullptr;
  FlowFile *file = nullptr;
  const FlowHost *host = nullptr;
  FlowArrowCallback callback;
  double progress = 0;

  const FlowShare *share = nullptr;
  bool gives_earlier = false;
  int64_t rows_placed = 0, rows_passed = 0;

  ArrowSchema schema = {};
  std::vector<std::string> descriptions;
  std::vector<int> selected;
  arrow::ArrayDataVector checked_dictionaries;

  virtual ~FlowArrowSource() { release_schema(); }
  virtual Result<FlowArrowEvent> next(FlowArrowChunk **chunk) = 0;

  void release_schema() {
    if (schema.release)
      schema.release(&schema);
  }

  Result<FlowArrowEvent> give_schema(const arrow::Schema &found) {
    release_schema();
    ARROW_RETURN_NOT_OK(arrow::ExportSchema(found, &schema));
    descriptions.clear();
    for (const auto &field : found.fields())
      descriptions.push_back(field->type()->ToString());
    selected.clear();
    selected.reserve(descriptions.size());
    checked_dictionaries.assign(descriptions.size(), nullptr);
    return FLOW_ARROW_SCHEMA;
  }

  /* For each record batch or row group in turn. By its middle row, shards are more even than by its first. */
  Result<Side> place(int64_t rows) {
    if (!share)
      return Side::WITHIN;
    auto middle = static_cast<guint64>(rows_placed) + static_cast<guint64>(rows / 2);
    if (rows < 0 || __builtin_add_overflow(rows_placed, rows, &rows_placed))
      return Status::Invalid("a batch has an impossible length");
    if (middle >= share->begin)
      return middle < share->end ? Side::WITHIN : Side::LATER;
    rows_passed += gives_earlier ? 0 : rows;
    return gives_earlier ? Side::EARLIER : Side::PASSED;
  }

  /* Checks an array as its layout alone, since faults in single values are for `on-error` to decide. */
  static Status check_layout(const arrow::ArrayData &data) {
    shared_ptr<arrow::ArrayData> plain = data.Copy();
    plain->dictionary = nullptr;
    if (plain->type->id() == arrow::Type::EXTENSION)
      plain->type = static_cast<const arrow::ExtensionType &>(*plain->type).storage_type();
    switch (plain->type->id()) {
    case arrow::Type::STRING: plain->type = arrow::binary(); break;
    case arrow::Type::LARGE_STRING: plain->type = arrow::large_binary(); break;
    case arrow::Type::STRING_VIEW: plain->type = arrow::binary_view(); break;
    case arrow::Type::DATE64: plain->type = arrow::int64(); break;
    case arrow::Type::DICTIONARY:
      plain->type = static_cast<const arrow::DictionaryType &>(*plain->type).index_type();
      break;
    default: break;
    }
    return arrow::MakeArray(plain)->ValidateFull();
  }

  Status export_column(const shared_ptr<arrow::ArrayData> &data, guint index, FlowArrowChunk *chunk) {
    if (data->length != chunk->rows)
      return Status::Invalid("the columns of a batch differ in length");
    ARROW_RETURN_NOT_OK(check_layout(*data));
    if (data->dictionary && data->dictionary != checked_dictionaries[index])
      ARROW_RETURN_NOT_OK(check_layout(*data->dictionary));
    checked_dictionaries[index] = data->dictionary;
    return arrow::ExportArray(*arrow::MakeArray(data), &chunk->columns[index]);
  }

  Result<FlowArrowEvent> give_chunk(const arrow::RecordBatch &batch, bool has_all_columns, Side side,
                                    FlowArrowChunk **chunk) {
    if (batch.num_rows() < 0)
      return Status::Invalid("a batch has a negative length");
    auto n_columns = static_cast<guint>(selected.size());
    int64_t bytes = arrow::util::TotalBufferSize(batch);
    *chunk = flow_arrow_chunk_new(batch.num_rows(), bytes, n_columns);
    for (guint i = 0; i < n_columns; i++)
      ARROW_RETURN_NOT_OK(export_column(batch.column_data().at(has_all_columns ? selected[i] : i), i, *chunk));
    return side == Side::EARLIER ? FLOW_ARROW_EARLIER_CHUNK : FLOW_ARROW_CHUNK;
  }

  arrow::ipc::IpcReadOptions ipc_options() const {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool();
    options.use_threads = host->threads > 1;
    return options;
  }
};

namespace {

/* Arrow makes reads at an offset out of Seek and Read, under a lock. */
class File : public arrow::io::RandomAccessFile {
public:
  explicit File(FlowArrowSource *source) : source_(source), size_(static_cast<int64_t>(source->file->size)) {}

  Status Close() override { return Status::OK(); }
  bool closed() const override { return false; }
  Result<int64_t> Tell() const override { return position_; }
  Result<int64_t> GetSize() override { return size_; }

  Status Seek(int64_t position) override {
    position_ = std::clamp<int64_t>(position, 0, size_);
    return position_ == position ? Status::OK() : Status::Invalid("an offset lies outside the file");
  }

  Result<int64_t> Read(int64_t size, void *target) override {
    size = std::clamp<int64_t>(size, 0, size_ - position_);
    ARROW_RETURN_NOT_OK(source_->callback.run([&](GError **error) {
      return size == 0 || flow_file_read_in_parallel(source_->file, source_->host, position_,
                                                     static_cast<guint8 *>(target), size, error);
    }));
    position_ += size;
    return size;
  }

  Result<shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(std::clamp<int64_t>(size, 0, size_ - position_), pool()));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

private:
  FlowArrowSource *source_;
  int64_t size_, position_ = 0;
};

/* The decoder is given each part of a message whole, in a buffer of its own, so that arrays are aligned and not copied.
 */
class StreamSource : public FlowArrowSource {
  struct Listener : arrow::ipc::CollectListener {
    bool has_ended = false;
    Status OnEOS() override {
      has_ended = true;
      return Status::OK();
    }
  };

  shared_ptr<Listener> listener_;
  std::unique_ptr<arrow::ipc::StreamDecoder> decoder_;
  shared_ptr<arrow::ResizableBuffer> part_;
  int64_t filled_ = 0, longest_part_ = MEBIBYTE;
  FlowArrowEvent ending_ = FLOW_ARROW_FAILED; /* what it would mean if no byte followed the last whole part */

  /* Room grows only as bytes come, since a damaged length may be anything. */
  Result<bool> fill_part(int64_t size) {
    int64_t room = std::min(size, std::max(2 * filled_, longest_part_));
    if (!part_) {
      ARROW_ASSIGN_OR_RAISE(part_, arrow::AllocateResizableBuffer(room, pool()));
    } else if (filled_ == part_->size()) {
      ARROW_RETURN_NOT_OK(part_->Resize(room));
    }
    int64_t wanted = std::min(part_->size() - filled_, 64 * MEBIBYTE);
    gssize count = 0;
    ARROW_RETURN_NOT_OK(callback.run([&](GError **error) {
      count = flow_input_read(input, part_->mutable_data() + filled_, wanted, error);
      return count >= 0;
    }));
    filled_ += count;
    return count == wanted;
  }

  Result<FlowArrowEvent> decode_part(FlowArrowChunk **chunk) {
    bool had_schema = listener_->schema() != nullptr;
    int64_t messages = decoder_->stats().num_messages;
    longest_part_ = std::max(longest_part_, filled_);
    filled_ = 0;
    ARROW_RETURN_NOT_OK(decoder_->Consume(shared_ptr<arrow::Buffer>(std::move(part_))));
    ending_ = decoder_->stats().num_messages > messages ? FLOW_ARROW_UNFINISHED : FLOW_ARROW_FAILED;
    if (listener_->has_ended) {
      decoder_.reset();
      ending_ = FLOW_ARROW_END;
      return had_schema ? Result<FlowArrowEvent>(FLOW_ARROW_BUSY) : Status::Invalid("a stream has no schema");
    }
    if (!had_schema && listener_->schema())
      return give_schema(*listener_->schema());
    if (listener_->num_record_batches() == 0)
      return FLOW_ARROW_BUSY;
    auto batch = listener_->PopRecordBatch();
    ARROW_ASSIGN_OR_RAISE(Side side, place(batch->num_rows()));
    return is_wanted(side) ? give_chunk(*batch, true, side, chunk) : leave_out(side);
  }

  Result<FlowArrowEvent> next(FlowArrowChunk **chunk) override {
    if (!decoder_) {
      listener_ = std::make_shared<Listener>();
      decoder_ = std::make_unique<arrow::ipc::StreamDecoder>(listener_, ipc_options());
    }
    int64_t size = decoder_->next_required_size();
    if (size <= 0 || (!listener_->schema() && size > 128 * MEBIBYTE))
      return Status::Invalid("a message has an impossible length");
    ARROW_ASSIGN_OR_RAISE(bool has_more, fill_part(size));
    if (filled_ == size)
      return decode_part(chunk);
    if (has_more || !input->has_ended)
      return has_more ? FLOW_ARROW_BUSY : FLOW_ARROW_HUNGRY;
    if (filled_ > 0 || ending_ == FLOW_ARROW_FAILED)
      return Status::Invalid("it ends within a message");
    return ending_;
  }
};

class FileSource : public FlowArrowSource {
  shared_ptr<arrow::ipc::RecordBatchFileReader> reader_;
  std::unique_ptr<GBytes, decltype(&g_bytes_unref)> blocks_{nullptr, g_bytes_unref};
  int index_ = 0;

  Result<int64_t> count_rows(int index) {
    int64_t rows = 0;
    bool is_counted = false;
    ARROW_RETURN_NOT_OK(callback.run([&](GError **error) {
      if (!blocks_)
        blocks_.reset(flow_arrow_footer_read_blocks(file, error));
      is_counted = blocks_ && flow_arrow_footer_count_rows(file, blocks_.get(), index, &rows, error);
      return *error == nullptr;
    }));
    return is_counted ? Result<int64_t>(rows) : Status::Invalid("the metadata of a batch cannot be read");
  }

  Result<FlowArrowEvent> next(FlowArrowChunk **chunk) override {
    if (!reader_) {
      ARROW_ASSIGN_OR_RAISE(reader_,
                            arrow::ipc::RecordBatchFileReader::Open(std::make_shared<File>(this), ipc_options()));
      return give_schema(*reader_->schema());
    }
    if (index_ >= reader_->num_record_batches())
      return FLOW_ARROW_END;
    int index = index_++;
    progress = static_cast<double>(index_) / reader_->num_record_batches();
    ARROW_ASSIGN_OR_RAISE(int64_t rows, share ? count_rows(index) : Result<int64_t>(0));
    ARROW_ASSIGN_OR_RAISE(Side side, place(rows));
    if (!is_wanted(side))
      return leave_out(side);
    ARROW_ASSIGN_OR_RAISE(auto batch, reader_->ReadRecordBatch(index));
    if (share && batch->num_rows() != rows)
      return Status::Invalid("a batch does not have the rows that its metadata counts");
    return give_chunk(*batch, true, side, chunk);
  }
};

/* Pages are read as they are needed, so memory does not depend on the size of a row group. */
class ParquetSource : public FlowArrowSource {
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  shared_ptr<arrow::RecordBatchReader> batches_;
  /* Row groups that are read as one, since a chunk may have rows of several. */
  struct Run {
    Side side;
    std::vector<int> groups;
    int64_t first_row, rows;
  };
  std::vector<Run> runs_;
  std::vector<int> leaves_;
  size_t n_runs_started_ = 0;
  bool is_planned_ = false;
  int64_t rows_ = 0, rows_read_ = 0; /* of the file, and of the present run */

  /* Such text is best left as a dictionary. For any other, Arrow would build one that grows through a row group. */
  static bool is_all_dictionary(const parquet::FileMetaData &metadata, int leaf) {
    auto is_plain = [](const parquet::PageEncodingStats &pages) {
      return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
             pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
             pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
    };
    for (int group = 0; group < metadata.num_row_groups(); group++) {
      auto pages = metadata.RowGroup(group)->ColumnChunk(leaf)->encoding_stats();
      if (pages.empty() || std::any_of(pages.begin(), pages.end(), is_plain))
        return false;
    }
    return true;
  }

  Result<FlowArrowEvent> open() {
    parquet::ReaderProperties properties(pool());
    properties.enable_buffered_stream();
    properties.set_buffer_size(MEBIBYTE / 4);
    properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.Open(std::make_shared<File>(this), properties));

    parquet::ArrowReaderProperties conversion(host->threads > 1);
    conversion.set_pre_buffer(false);
    /* As nanoseconds, a time such as 9999-12-31 would wrap unseen. */
    conversion.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    auto metadata = builder.raw_reader()->metadata();
    for (int leaf = 0; leaf < metadata->num_columns(); leaf++) {
      const parquet::SchemaDescriptor &columns = *metadata->schema();
      if (columns.GetColumnRoot(leaf)->is_primitive() && columns.Column(leaf)->logical_type()->is_string())
        conversion.set_read_dictionary(leaf, is_all_dictionary(*metadata, leaf));
    }
    ARROW_ASSIGN_OR_RAISE(reader_, builder.memory_pool(pool())->properties(conversion)->Build());
    shared_ptr<arrow::Schema> found;
    ARROW_RETURN_NOT_OK(reader_->GetSchema(&found));
    return give_schema(*found);
  }

  Status plan() {
    auto metadata = reader_->parquet_reader()->metadata();
    leaves_.reserve(selected.size());
    for (int column : selected)
      leaves_.push_back(reader_->manifest().schema_fields.at(column).column_index);
    int64_t row_size = 8 * static_cast<int64_t>(leaves_.size() + 1);
    for (int index = 0; index < metadata->num_row_groups(); index++) {
      auto group = metadata->RowGroup(index);
      int64_t first_row = rows_;
      if (group->num_rows() < 0 || __builtin_add_overflow(rows_, group->num_rows(), &rows_))
        return Status::Invalid("a row group has an impossible length");
      row_size = std::max(row_size, group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1));
      ARROW_ASSIGN_OR_RAISE(Side side, place(group->num_rows()));
      if (!is_wanted(side))
        continue;
      if (runs_.empty() || runs_.back().side != side)
        runs_.push_back({side, {}, first_row, 0});
      runs_.back().groups.push_back(index);
      runs_.back().rows += group->num_rows();
    }
    reader_->set_batch_size(std::clamp<int64_t>(32 * MEBIBYTE / row_size, 1, 1 << 16));
    is_planned_ = true;
    return Status::OK();
  }

  Status start(const Run &run) {
    rows_read_ = 0;
    if (!leaves_.empty()) {
      ARROW_ASSIGN_OR_RAISE(batches_, reader_->GetRecordBatchReader(run.groups, leaves_));
      return Status::OK();
    }
    auto count = arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()), run.rows, arrow::ArrayDataVector());
    ARROW_ASSIGN_OR_RAISE(batches_, arrow::RecordBatchReader::Make({count}));
    return Status::OK();
  }

  Result<FlowArrowEvent> next(FlowArrowChunk **chunk) override {
    if (!reader_)
      return open();
    if (!is_planned_)
      ARROW_RETURN_NOT_OK(plan());
    if (!batches_ && n_runs_started_ == runs_.size())
      return FLOW_ARROW_END;
    if (!batches_)
      ARROW_RETURN_NOT_OK(start(runs_[n_runs_started_++]));
    const Run &run = runs_[n_runs_started_ - 1];
    ARROW_ASSIGN_OR_RAISE(auto batch, batches_->Next());
    rows_read_ += batch ? batch->num_rows() : 0;
    if (batch ? rows_read_ > run.rows : rows_read_ < run.rows)
      return Status::Invalid("its pages do not hold the ", rows_, " rows that its footer counts");
    if (!batch) {
      batches_.reset();
      return FLOW_ARROW_BUSY;
    }
    progress = static_cast<double>(run.first_row + rows_read_) / static_cast<double>(std::max<int64_t>(rows_, 1));
    return give_chunk(*batch, false, run.side, chunk);
  }
};

} // namespace

FlowArrowSource *flow_arrow_source_new(FlowArrowContainer container, FlowInput *input, FlowFile *file,
                                       const FlowHost *host, GError **error) {
  FlowArrowSource *source = nullptr;
  switch (container) {
  case FLOW_ARROW_STREAM: source = new (std::nothrow) StreamSource; break;
  case FLOW_ARROW_FILE: source = new (std::nothrow) FileSource; break;
  case FLOW_ARROW_PARQUET: source = new (std::nothrow) ParquetSource; break;
  }
  if (!source) {
    flow_fail(error, FLOW_ERROR_MEMORY, "Out of memory.");
    return nullptr;
  }
  source->input = input;
  source->file = file;
  source->host = host;
  return source;
}

void flow_arrow_source_free(FlowArrowSource *source) {
  delete source;
}

FlowArrowEvent flow_arrow_source_next(FlowArrowSource *source, FlowArrowChunk **chunk, GError **error) {
  FlowArrowEvent event = FLOW_ARROW_FAILED;
  *chunk = nullptr;
  Status status = flow_arrow_guard([&] { return source->next(chunk).Value(&event); });
  if (status.ok())
    return event;
  if (*chunk)
    flow_arrow_chunk_unref(*chunk);
  *chunk = nullptr;
  const char *complaint = status.IsOutOfMemory()      ? "is damaged, or needs more memory than there is"
                          : status.IsNotImplemented() ? "is damaged, or needs what this build of Arrow lacks"
                                                      : "is damaged or cut short";
  if (!source->callback.report(error))
    flow_arrow_fail(error, FLOW_ERROR_DATA, flow_input_subject(source->input), complaint, status);
  return FLOW_ARROW_FAILED;
}

double flow_arrow_source_progress(const FlowArrowSource *source) {
  return source->progress;
}

const ArrowSchema *flow_arrow_source_schema(const FlowArrowSource *source) {
  return &source->schema;
}

const char *flow_arrow_source_describe(const FlowArrowSource *source, guint column) {
  return source->descriptions[column].c_str();
}

/* There is room for every column, so this does not throw. */
void flow_arrow_source_select(FlowArrowSource *source, guint column) {
  source->selected.push_back(static_cast<int>(column));
}

void flow_arrow_source_narrow(FlowArrowSource *source, const FlowShare *share, gboolean gives_earlier) {
  source->share = share;
  source->gives_earlier = gives_earlier;
}

gint64 flow_arrow_source_take_passed(FlowArrowSource *source) {
  return std::exchange(source->rows_passed, 0);
}
