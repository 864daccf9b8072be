import { pointerSegments } from "../../domain/json/json-pointer.js";
import { versionOf } from "../../providers/times.js";
import type { FactPointers, FactReader, Provider } from "../../signatures/provider.js";
import type { SourceSettings } from "../sources/inputs.js";

/** JSON Pointers into each event's body, which override the places that its provider uses. */
export type Pointers = Pick<SourceSettings, "idPointer" | "typePointer" | "keyPointer" | "versionPointer">;

const pathOf = (pointer?: string | null): string[] | undefined => (pointer ? pointerSegments(pointer) : undefined);

function readerOf({ id, type, resource, time }: FactPointers): FactReader {
  const [idPath, typePath, keyPath, timePath] = [id, type, resource, time].map(pathOf);
  return (event) => {
    const occurredAt = timePath && event.time(...timePath);
    return {
      id: idPath && event.text(...idPath),
      type: typePath && event.text(...typePath),
      resource: keyPath && event.text(...keyPath),
      version: keyPath && occurredAt,
      occurredAt,
    };
  };
}

/** Reads an event's facts where its provider keeps them, except where one of the source's pointers says otherwise. */
export function createFactReader(provider: Provider, pointers: Pointers): FactReader {
  const providerFacts = typeof provider.facts === "function" ? provider.facts : readerOf(provider.facts);
  const idPath = pathOf(pointers.idPointer);
  const typePath = pathOf(pointers.typePointer);
  const keyPath = pathOf(pointers.keyPointer);
  const versionPath = pathOf(pointers.versionPointer);

  return (event, request) => {
    const facts = providerFacts(event, request);
    const version = versionPath ? versionOf(event.at(...versionPath).value) : facts.version;
    const resource = version === undefined ? undefined : facts.resource;
    return {
      // A pointer that finds no id does not fall back to the provider's, which might equal another event's pointed id.
      id: idPath ? event.text(...idPath) : facts.id,
      identity: idPath ? undefined : facts.identity,
      variant: idPath ? undefined : facts.variant,
      type: (typePath && event.text(...typePath)) ?? facts.type,
      account: facts.account,
      resource: keyPath ? event.text(...keyPath) : resource,
      lacksVersion: facts.resource !== resource,
      version,
      occurredAt: facts.occurredAt,
    };
  };
}
