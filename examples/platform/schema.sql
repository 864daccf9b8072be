-- No key is unique, so an update that was written twice would show as two rows.
CREATE TABLE IF NOT EXISTS revisions (
  customer text NOT NULL,
  shop text NOT NULL,
  product text NOT NULL,
  title text NOT NULL,
  updated_at text NOT NULL
);
