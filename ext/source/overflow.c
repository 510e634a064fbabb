#include "ext/source/overflow.h"

/* Copying a larger page for the sake of its link takes longer than a call does. */
enum { LARGEST_PAGE_FOR_A_LINK = 4096 };

static bool read_pages(struct overflow_reader *reader, const struct btree_file *file, size_t bytes,
                       struct status *status) {
  return buffer_reserve(&reader->pages, bytes, status) &&
         page_read(file, reader->first, reader->pages.bytes, bytes, status);
}

/* Even a sound file may lack a page that lies ahead: it may end first, and the page that SQLite
 * sets aside for locks is never written. */
static bool fill(struct overflow_reader *reader, const struct btree_file *file, uint32_t page,
                 bool whole, uint32_t wanted, struct status *status) {
  uint32_t count = MINIMUM(MINIMUM(wanted, reader->streak), BTREE_READ_LIMIT / file->page_size);
  reader->first = page;
  reader->count = 0;
  if (count > 1 && (whole || file->page_size <= LARGEST_PAGE_FOR_A_LINK)) {
    if (read_pages(reader, file, (size_t)count * file->page_size, status)) {
      reader->count = count;
      return true;
    }
    if (status->code != STATUS_CORRUPT)
      return false;
    status->code = STATUS_OK;
  }
  return read_pages(reader, file, whole ? file->page_size : LINK_BYTES, status);
}

const uint8_t *overflow_read(struct overflow_reader *reader, const struct btree_file *file,
                             uint32_t page, bool whole, uint32_t wanted, struct status *status) {
  if (page - reader->first >= reader->count && !fill(reader, file, page, whole, wanted, status))
    return NULL;
  const uint8_t *bytes = reader->pages.bytes + (size_t)(page - reader->first) * file->page_size;
  uint32_t link = load_32(bytes);
  if (link) /* the end of a chain says nothing of how the next one lies */
    reader->streak = link == page + 1 ? reader->streak + 1 : 0;
  return bytes;
}
