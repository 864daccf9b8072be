import { FORMAT, OUTDATED, selectUsable } from "../formats.js";

/** This suffix ends the name of each function and type, so that the releases of two formats can run side by side. */
export const V = `_v${FORMAT}`;

/**
 * This call holds a share of the lock on `meta` until the commit, so no write can straddle a migration, which locks
 * that table.
 */
export const CHECK_FORMAT = `hookwright.check_format${V}()`;

export const FORMAT_FUNCTION = `
CREATE OR REPLACE FUNCTION ${CHECK_FORMAT} RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (${selectUsable("hookwright.meta")}) THEN RETURN true; END IF;
  RAISE object_not_in_prerequisite_state USING MESSAGE = '${OUTDATED}';
END $$;
`;
