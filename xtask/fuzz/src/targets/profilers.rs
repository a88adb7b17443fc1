//! The files of Nsight Systems, XPlane and Cube.

use proftool_tests::made::{Training, cube, nsight, xplane};

use super::analyse;
use crate::{Sample, Target};

const TRAINING: Training = Training { devices: 2, steps: 2, kernels: 2, slow_device: Some(1) };

/// What the generated export lacks: MPI, copies, synchronisations and call chains.
const MORE_TABLES: &str = "
    INSERT INTO StringIds VALUES (4, 'MPI_Irecv'), (5, 'MPI_Wait'), (6, 'MPI_Sendrecv'), (7, 'MPI_Bcast'), (8, 'main');
    CREATE TABLE MPI_RANKS AS SELECT DISTINCT globalTid, globalTid % 2 AS rank FROM NVTX_EVENTS;
    CREATE TABLE MPI_COMMUNICATORS AS SELECT rank, 9 AS commHandle, rank AS localRank, 2 AS size, 6 AS commUid FROM MPI_RANKS;
    CREATE TABLE MPI_P2P_EVENTS AS SELECT id AS start, id + 1 AS end, globalTid, id AS textId, 6 AS commUid, 3 AS tag,
        1 - rank AS remoteRank, 8 AS size, nullif(id, 6) AS requestHandle FROM MPI_RANKS, StringIds WHERE id IN (4, 6);
    CREATE TABLE MPI_START_WAIT_EVENTS AS SELECT 10 AS start, 20 AS end, globalTid, 5 AS textId, 4 AS requestHandle FROM MPI_RANKS;
    CREATE TABLE MPI_COLLECTIVES_EVENTS AS SELECT 30 AS start, 40 AS end, globalTid, 7 AS textId, 6 AS commUid, 1 AS rootRank FROM MPI_RANKS;
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY AS SELECT 50 AS start, 60 AS end, globalTid AS globalPid, 1 AS copyKind FROM MPI_RANKS;
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS
        SELECT start, end, globalPid, streamId, correlationId, 3 AS syncType FROM CUPTI_ACTIVITY_KIND_KERNEL LIMIT 2;
    CREATE TABLE CUDA_CALLCHAINS AS SELECT 1 AS id, 8 AS symbol, 8 AS module, 0 AS stackDepth;
    UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET callchainId = 1;";

pub(super) const NSIGHT: Target = Target {
    name: "nsight",
    samples: || {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let file = folder.path().join("run.sqlite");
        nsight::write(&file, &TRAINING, 0)
            .and_then(|()| nsight::change(&file, MORE_TABLES))
            .expect("an export");
        vec![Sample::alone("run.sqlite", std::fs::read(file).expect("an export"))]
    },
    read: |scene| analyse(&scene.file).map(drop),
};

pub(super) const XPLANE: Target = Target {
    name: "xplane",
    samples: || vec![Sample::alone("node0.xplane.pb", xplane::file(&TRAINING, 0))],
    read: |scene| analyse(&scene.file).map(drop),
};

pub(super) const CUBE: Target = Target {
    name: "cube",
    samples: || {
        let value = &|call: &str, rank: usize, thread: usize| (call.len() + 9 * rank + thread) as f64;
        let calls =
            &[(0, "main"), (1, "!$omp parallel @a.c:1"), (2, "!$omp barrier @a.c:2"), (1, "MPI_Recv")];
        let metrics = &["time", "visits", "bytes_sent", "mpi_latesender"].map(|name| (name, value as _));
        let profile = |is_packed| cube::Profile {
            calls,
            ranks: 2,
            threads: 2,
            metrics,
            is_big_endian: is_packed,
            is_packed,
        };
        Vec::from([false, true].map(|is_packed| Sample::alone("profile.cubex", profile(is_packed).file())))
    },
    read: |scene| analyse(&scene.file).map(drop),
};
