/* Reads Arrow IPC, as a stream or as a file. */
#include "plugins/arrow/container.h"
#include "plugins/arrow/footer.h"

#include <arrow/buffer.h>
#include <arrow/ipc/reader.h>

#include <algorithm>
#include <utility>

using arrow::Result;
using arrow::Status;
using std::shared_ptr;

namespace {

class IpcSource : public FlowArrowSource {
protected:
  static FlowArrowEvent leave_out(Side side) { return side == Side::PASSED ? FLOW_ARROW_BUSY : FLOW_ARROW_END; }

  arrow::ipc::IpcReadOptions ipc_options() const {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.memory_pool = pool();
    options.use_threads = host->threads > 1;
    return options;
  }
};

/* The decoder is given each part of a message whole, in a buffer of its own, so that arrays are aligned and not copied.
 */
class StreamSource : public IpcSource {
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

class FileSource : public IpcSource {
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
      ARROW_ASSIGN_OR_RAISE(reader_, arrow::ipc::RecordBatchFileReader::Open(open_file(), ipc_options()));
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

} // namespace

FlowArrowSource *flow_arrow_stream_source_new() {
  return new (std::nothrow) StreamSource;
}

FlowArrowSource *flow_arrow_file_source_new() {
  return new (std::nothrow) FileSource;
}
