import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster, TopicOffsets } from "kafkajs";

const STILL_STARTING = ["GROUP_LOAD_IN_PROGRESS", "NOT_COORDINATOR_FOR_GROUP", "GROUP_COORDINATOR_NOT_AVAILABLE"];
const COORDINATOR_TRIES = 40;
const COORDINATOR_WAIT_MS = 250;

/** One consumer group's place in one topic, asked over the connections that its consumer has anyway. */
export function groupOffsets(cluster: Cluster, groupId: string, topic: string) {
  const partitions = () => cluster.findTopicPartitionMetadata(topic).map((each) => ({ partition: each.partitionId }));
  const edges = (fromBeginning: boolean) =>
    cluster.fetchTopicsOffset([{ topic, partitions: partitions(), fromBeginning }]);
  const byPartition = ([offsets]: TopicOffsets[]): Map<number, number> =>
    new Map(offsets?.partitions.map(({ partition, offset }) => [partition, Number(offset)]));

  /** A partition in which the group has committed nothing has a negative offset. */
  async function committed(): Promise<Map<number, number>> {
    const coordinator = await cluster.findGroupCoordinator({ groupId });
    const topics = [{ topic, partitions: partitions() }] as TopicOffsets[];
    return byPartition((await coordinator.offsetFetch({ groupId, topics })).responses);
  }

  return {
    /** A cluster starts a group's coordinator at its first use and after a restart, and kafkajs would not wait for that. */
    async awaitCoordinator(signal: AbortSignal): Promise<void> {
      for (let tries = 1; ; tries++) {
        try {
          return void (await committed());
        } catch (error) {
          if (tries === COORDINATOR_TRIES || !STILL_STARTING.includes(Object(error).type)) throw error;
          await sleep(COORDINATOR_WAIT_MS, undefined, { signal });
        }
      }
    },

    /** How many offsets the whole group has yet to commit. */
    async lag(): Promise<number> {
      const [done, firsts, ends] = [await committed(), byPartition(await edges(true)), byPartition(await edges(false))];
      let lag = 0;
      for (const [partition, end] of ends)
        lag += Math.max(0, end - Math.max(done.get(partition) ?? 0, firsts.get(partition) ?? 0));
      return lag;
    },

    /**
     * Commits the topic's end for a group that is new. kafkajs's own way to start at the end commits nothing, so it would
     * also skip whatever arrives during a restart, or in a partition that is added later.
     */
    async skipExisting(): Promise<void> {
      if ([...(await committed()).values()].some((offset) => offset >= 0)) return;
      const coordinator = await cluster.findGroupCoordinator({ groupId });
      await coordinator.offsetCommit({ groupId, groupGenerationId: -1, memberId: "", topics: await edges(false) });
    },
  };
}
