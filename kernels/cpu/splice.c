/* The CPU's kernel `splice`, and its form that overwrites the old vector.
 *
 * In place, threads take ranges of the result. A range needs old items from just beyond its ends,
 * which its neighbours overwrite, so the items around every boundary are saved first. */
#include "kernels/cpu/kernels.h"

#include <stdlib.h>

enum { GRAIN = 1 << 15 /* a range and its copy stay in the cache */, COPY_GRAIN = 1 << 18 };

static void copy_items(struct vector from, size_t first, size_t count, struct output out,
                       size_t place) {
  if (count == 0)
    return;
  memcpy(out.bits + place, from.bits + first, count * sizeof *out.bits);
  if (out.tags && from.tags)
    memcpy(out.tags + place, from.tags + first, count);
  else if (out.tags)
    memset(out.tags + place, from.tag, count);
}

static void recode_items(struct vector from, size_t first, size_t count, const uint32_t *codes,
                         uint64_t *bits) {
  for (size_t i = 0; i < count; i++)
    if ((from.tags ? from.tags[first + i] : from.tag) == TAG_CODE)
      bits[i] = codes[bits[i]];
}

static size_t piece_end(const struct splice_request *request, const struct splice_piece *piece,
                        size_t end) {
  return piece + 1 < request->pieces + request->piece_count ? MINIMUM(piece[1].first, end) : end;
}

/* `old` stands for the request's old vector, from its item `old_first` on. */
static void write_range(const struct splice_request *request, struct vector old, size_t old_first,
                        size_t first, size_t end, struct output out) {
  for (const struct splice_piece *piece = splice_find_piece(request, (uint32_t)first); first < end;
       piece++) {
    size_t count = piece_end(request, piece, end) - first,
           from = piece->from + (first - piece->first);
    copy_items(piece->fresh ? request->fresh : old, piece->fresh ? from : from - old_first, count,
               out, first);
    if (request->codes && !piece->fresh)
      recode_items(old, from - old_first, count, request->codes, out.bits + first);
    first += count;
  }
}

struct splicing {
  const struct splice_request *request;
  struct output out;
  /* In place: */
  size_t old_count, reach; /* the longest move */
  struct output margins;   /* for each boundary, the `reach` items before it and after it */
  struct output copies;    /* for each worker, its range with a margin at both ends */
};

static void splice_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct splicing *splicing = context;
  write_range(splicing->request, splicing->request->old, 0, first, end, splicing->out);
}

bool cpu_splice(struct job *job, const struct splice_request *request, uint32_t count,
                struct output out) {
  struct splicing splicing = {request, .out = out};
  return control_ranges(job->control, count, COPY_GRAIN, splice_range, &splicing);
}

/* Those of the old items from `first` to `end` that exist. */
static void save_old(const struct splicing *splicing, size_t first, size_t end, struct output to,
                     size_t place) {
  end = MINIMUM(end, splicing->old_count);
  if (first < end)
    copy_items(splicing->request->old, first, end - first, to, place);
}

static void rewrite_range(void *context, size_t first, size_t end, int worker) {
  const struct splicing *splicing = context;
  const struct splice_request *request = splicing->request;
  const struct splice_piece *piece = splice_find_piece(request, (uint32_t)first);
  if (!request->codes && !piece->fresh && piece->from == piece->first &&
      piece_end(request, piece, end) == end)
    return;
  size_t reach = splicing->reach, before = first ? reach : 0, margin = first / GRAIN * 2 * reach;
  size_t start = (size_t)worker * (GRAIN + 2 * reach);
  struct vector margins = {.bits = splicing->margins.bits, .tags = splicing->margins.tags};
  struct output copy = {splicing->copies.bits + start,
                        request->old.tags ? splicing->copies.tags + start : NULL};
  copy_items(margins, margin, before, copy, 0);
  save_old(splicing, first, first + GRAIN, copy, before);
  copy_items(margins, margin + 3 * reach, reach, copy, before + GRAIN);
  write_range(request,
              (struct vector){.bits = copy.bits, .tags = copy.tags, .tag = request->old.tag},
              first - before, first, end, splicing->out);
}

static bool move_pieces(struct control *control, struct splicing *splicing, uint32_t count) {
  size_t ranges = divide_up(count, GRAIN), reach = splicing->reach;
  size_t margins = (ranges + 1) * 2 * reach;
  size_t items = margins + MINIMUM(ranges, (size_t)control->threads) * (GRAIN + 2 * reach);
  uint64_t *bits = malloc(items * (sizeof *bits + 1));
  if (!bits)
    return status_no_memory(&control->status);
  uint8_t *tags = (uint8_t *)(bits + items);
  splicing->margins = (struct output){bits, tags};
  splicing->copies = (struct output){bits + margins, tags + margins};
  for (size_t i = 1; i <= ranges; i++)
    save_old(splicing, i * GRAIN - reach, i * GRAIN + reach, splicing->margins, i * 2 * reach);
  struct control uninterrupted = {.threads =
                                      (int)MINIMUM(MAXIMUM(ranges, 1), (size_t)control->threads)};
  control_ranges(&uninterrupted, count, GRAIN, rewrite_range, splicing);
  free(bits);
  return true;
}

bool cpu_splice_in_place(struct control *control, const struct splice_request *request,
                         uint32_t old_count, uint32_t count, struct output out) {
  struct splicing splicing = {request, out, .old_count = old_count};
  const struct splice_piece *end = request->pieces + request->piece_count;
  for (const struct splice_piece *piece = request->pieces; piece < end; piece++)
    if (!piece->fresh)
      splicing.reach = MAXIMUM(splicing.reach, (size_t)labs((long)piece->from - piece->first));
  if (splicing.reach || request->codes)
    return move_pieces(control, &splicing, count);
  for (const struct splice_piece *piece = request->pieces; piece < end; piece++)
    if (piece->fresh)
      copy_items(request->fresh, piece->from, piece_end(request, piece, count) - piece->first, out,
                 piece->first);
  return true;
}
