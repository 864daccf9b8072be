import type { Cluster, TopicOffsets } from "kafkajs";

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
