#include "pipeline/books.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

pc_books *pc_books_open(const struct pc_stage *stage) {
    return pc_alloc(1);
}

void pc_books_close(pc_books **books) {
    pc_free(*books);
    *books = NULL;
}

void pc_books_note_answer(pc_books *books, const pc_envelope *request, const pc_outcome *outcome) {
}

void pc_books_note_revision(pc_books *books, const pc_findings *findings) {
}

void pc_books_note_refusal(pc_books *books, pc_transport transport, pc_code code) {
}

void pc_books_note_step(pc_books *books, pc_parcel *in, pc_parcel *out) {
}

void pc_books_note_taken(pc_books *books, uint64_t items, uint64_t plain_bytes) {
}

void pc_books_note_not_taken(pc_books *books, uint64_t items) {
}

void pc_books_note_merged(pc_books *books, uint64_t items) {
}

void pc_books_note_queue(pc_books *books, uint64_t size, uint64_t capacity) {
}

void pc_books_note_in_flight(pc_books *books, int change) {
}

void pc_books_note_retry(pc_books *books) {
}

void pc_books_note_result(pc_books *books, const pc_envelope *sent, const pc_outcome *outcome) {
}

void pc_books_note_drop(pc_books *books, uint64_t items, pc_drop_reason reason) {
}
