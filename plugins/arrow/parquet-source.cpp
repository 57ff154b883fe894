/* Reads Parquet. Pages are read as they are needed, so memory does not depend on the size of a row group. */
#include "plugins/arrow/container.h"

#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <algorithm>

using arrow::Result;
using arrow::Status;
using std::shared_ptr;

namespace {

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
    ARROW_RETURN_NOT_OK(builder.Open(open_file(), properties));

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

FlowArrowSource *flow_arrow_parquet_source_new() {
  return new (std::nothrow) ParquetSource;
}
