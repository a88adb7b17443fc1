//! The table of event types.

use crate::MetricValue;
use crate::constants::*;
use crate::ids::*;

pub(crate) const ENTER: u8 = 12;
pub(crate) const LEAVE: u8 = 13;

events! {
    /// The writer emptied its buffer to disk, from this event's time until `stop_time`.
    10 BufferFlush { stop_time: u64 as Time } => "BUFFER_FLUSH" ["Stop Time": Timestamp(stop_time)];
    /// Recording was switched on or off.
    11 MeasurementOnOff { mode: MeasurementMode } => "MEASUREMENT_ON_OFF" ["Mode": mode];
    /// The location entered a region.
    12 #[bare] Enter { region: RegionRef } => "ENTER" ["Region": region];
    /// The location left a region.
    13 #[bare] Leave { region: RegionRef } => "LEAVE" ["Region": region];

    /// A blocking send of `length` bytes began.
    14 MpiSend { receiver: u32, comm: CommRef, tag: u32, length: u64 } => "MPI_SEND"
        ["Receiver": Rank(receiver, comm), "Communicator": comm, "Tag": tag, "Length": length];
    /// A non-blocking send began.
    15 MpiIsend { receiver: u32, comm: CommRef, tag: u32, length: u64, request: u64 } => "MPI_ISEND"
        ["Receiver": Rank(receiver, comm), "Communicator": comm, "Tag": tag, "Length": length,
         "Request": request];
    /// A non-blocking send completed.
    16 #[bare] MpiIsendComplete { request: u64 } => "MPI_ISEND_COMPLETE" ["Request": request];
    /// A non-blocking receive was posted.
    17 #[bare] MpiIrecvRequest { request: u64 } => "MPI_IRECV_REQUEST" ["Request": request];
    /// A blocking receive of `length` bytes ended.
    18 MpiRecv { sender: u32, comm: CommRef, tag: u32, length: u64 } => "MPI_RECV"
        ["Sender": Rank(sender, comm), "Communicator": comm, "Tag": tag, "Length": length];
    /// A non-blocking receive completed.
    19 MpiIrecv { sender: u32, comm: CommRef, tag: u32, length: u64, request: u64 } => "MPI_IRECV"
        ["Sender": Rank(sender, comm), "Communicator": comm, "Tag": tag, "Length": length,
         "Request": request];
    /// A request was tested and had not completed.
    20 #[bare] MpiRequestTest { request: u64 } => "MPI_REQUEST_TEST" ["Request": request];
    /// A request was cancelled.
    21 #[bare] MpiRequestCancelled { request: u64 } => "MPI_REQUEST_CANCELLED" ["Request": request];
    /// A blocking collective began.
    22 MpiCollectiveBegin => "MPI_COLLECTIVE_BEGIN" [];
    /// A blocking collective ended. `sent` and `received` are bytes; `root` is `u32::MAX` for none.
    23 MpiCollectiveEnd { operation: CollectiveOp, comm: CommRef, root: u32, sent: u64, received: u64 }
        => "MPI_COLLECTIVE_END"
        ["Operation": operation, "Communicator": comm, "Root": Root(root, comm), "Sent": sent,
         "Received": received];

    /// OpenMP forked a team. `ThreadFork` replaces it since OTF2 1.2.
    24 #[bare] OmpFork { requested_threads: u32 } => "OMP_FORK" ["# Requested Threads": requested_threads];
    /// OpenMP joined a team. `ThreadJoin` replaces it.
    25 OmpJoin => "OMP_JOIN" [];
    /// An OpenMP lock was taken. `ThreadAcquireLock` replaces it.
    26 OmpAcquireLock { lock: u32, order: u32 } => "OMP_ACQUIRE_LOCK" ["Lock": lock, "Acquisition Order": order];
    /// An OpenMP lock was released. `ThreadReleaseLock` replaces it.
    27 OmpReleaseLock { lock: u32, order: u32 } => "OMP_RELEASE_LOCK" ["Lock": lock, "Acquisition Order": order];
    /// An OpenMP task was created. `ThreadTaskCreate` replaces it.
    28 #[bare] OmpTaskCreate { task: u64 } => "OMP_TASK_CREATE" ["Task": task];
    /// The thread switched to an OpenMP task. `ThreadTaskSwitch` replaces it.
    29 #[bare] OmpTaskSwitch { task: u64 } => "OMP_TASK_SWITCH" ["Task": task];
    /// An OpenMP task finished. `ThreadTaskComplete` replaces it.
    30 #[bare] OmpTaskComplete { task: u64 } => "OMP_TASK_COMPLETE" ["Task": task];

    /// Readings of a metric's members, in the order of its class.
    31 Metric { metric: MetricRef, values: &'a [MetricValue] } => "METRIC"
        ["Metric": metric, "": Readings(metric, values)];
    /// A string parameter of the current region.
    32 ParameterString { parameter: ParameterRef, value: StringRef } => "PARAMETER_STRING"
        ["Parameter": parameter, "Value": value];
    /// A signed parameter of the current region.
    33 ParameterInt { parameter: ParameterRef, value: i64 } => "PARAMETER_INT64"
        ["Parameter": parameter, "Value": value];
    /// An unsigned parameter of the current region.
    34 ParameterUnsignedInt { parameter: ParameterRef, value: u64 } => "PARAMETER_UINT64"
        ["Parameter": parameter, "Value": value];

    /// A window was created.
    35 RmaWinCreate { win: RmaWinRef } => "RMA_WIN_CREATE" ["Window": win];
    /// A window was destroyed.
    36 RmaWinDestroy { win: RmaWinRef } => "RMA_WIN_DESTROY" ["Window": win];
    /// A collective on a window began.
    37 RmaCollectiveBegin => "RMA_COLLECTIVE_BEGIN" [];
    /// A collective on a window ended.
    38 RmaCollectiveEnd {
        operation: CollectiveOp, sync_level: RmaSyncLevel, win: RmaWinRef, root: u32, sent: u64, received: u64
    } => "RMA_COLLECTIVE_END"
        ["Operation": operation, "Window": win, "Level of Synchronicity": sync_level,
         "Root": Root(root, win), "Sent": sent, "Received": received];
    /// The location synchronised with a group on a window.
    39 RmaGroupSync { sync_level: RmaSyncLevel, win: RmaWinRef, group: GroupRef } => "RMA_GROUP_SYNC"
        ["Level of Synchronicity": sync_level, "Window": win, "Group": group];
    /// A remote lock was requested.
    40 RmaRequestLock { win: RmaWinRef, remote: u32, lock: u64, lock_type: LockType } => "RMA_REQUEST_LOCK"
        ["Window": win, "Remote": Rank(remote, win), "Lock": lock, "Type": lock_type];
    /// A remote lock was granted.
    41 RmaAcquireLock { win: RmaWinRef, remote: u32, lock: u64, lock_type: LockType } => "RMA_ACQUIRE_LOCK"
        ["Window": win, "Remote": Rank(remote, win), "Lock": lock, "Type": lock_type];
    /// An attempt at a remote lock failed.
    42 RmaTryLock { win: RmaWinRef, remote: u32, lock: u64, lock_type: LockType } => "RMA_TRY_LOCK"
        ["Window": win, "Remote": Rank(remote, win), "Lock": lock, "Type": lock_type];
    /// A remote lock was released.
    43 RmaReleaseLock { win: RmaWinRef, remote: u32, lock: u64 } => "RMA_RELEASE_LOCK"
        ["Window": win, "Remote": Rank(remote, win), "Lock": lock];
    /// The location synchronised with one remote process.
    44 RmaSync { win: RmaWinRef, remote: u32, sync_type: RmaSyncType } => "RMA_SYNC"
        ["Window": win, "Remote": Rank(remote, win), "Sync Type": sync_type];
    /// The location waited for a window's memory to change.
    45 RmaWaitChange { win: RmaWinRef } => "RMA_WAIT_CHANGE" ["Window": win];
    /// A write to remote memory began. `matching` ties it to its completion.
    46 RmaPut { win: RmaWinRef, remote: u32, bytes: u64, matching: u64 } => "RMA_PUT"
        ["Window": win, "Remote": Rank(remote, win), "Bytes": bytes, "Matching": matching];
    /// A read of remote memory began.
    47 RmaGet { win: RmaWinRef, remote: u32, bytes: u64, matching: u64 } => "RMA_GET"
        ["Window": win, "Remote": Rank(remote, win), "Bytes": bytes, "Matching": matching];
    /// An atomic operation on remote memory began.
    48 RmaAtomic {
        win: RmaWinRef, remote: u32, atomic_type: RmaAtomicType, sent: u64, received: u64, matching: u64
    } => "RMA_ATOMIC"
        ["Window": win, "Remote": Rank(remote, win), "Type": atomic_type, "Sent": sent,
         "Received": received, "Matching": matching];
    /// A blocking remote operation completed on this side.
    49 RmaOpCompleteBlocking { win: RmaWinRef, matching: u64 } => "RMA_OP_COMPLETE_BLOCKING"
        ["Window": win, "Matching": matching];
    /// A non-blocking remote operation completed on this side.
    50 RmaOpCompleteNonBlocking { win: RmaWinRef, matching: u64 } => "RMA_OP_COMPLETE_NON_BLOCKING"
        ["Window": win, "Matching": matching];
    /// A remote operation was tested and had not completed.
    51 RmaOpTest { win: RmaWinRef, matching: u64 } => "RMA_OP_TEST" ["Window": win, "Matching": matching];
    /// A remote operation completed on the far side.
    52 RmaOpCompleteRemote { win: RmaWinRef, matching: u64 } => "RMA_OP_COMPLETE_REMOTE"
        ["Window": win, "Matching": matching];

    /// The thread forked a team.
    53 ThreadFork { model: Paradigm, requested_threads: u32 } => "THREAD_FORK"
        ["Model": model, "# Requested Threads": requested_threads];
    /// The thread joined the team that it forked.
    54 ThreadJoin { model: Paradigm } => "THREAD_JOIN" ["Model": model];
    /// The thread began work in a team.
    55 ThreadTeamBegin { team: CommRef } => "THREAD_TEAM_BEGIN" ["Thread Team": team];
    /// The thread ended its work in a team.
    56 ThreadTeamEnd { team: CommRef } => "THREAD_TEAM_END" ["Thread Team": team];
    /// A lock was taken. `order` counts the acquisitions of that lock.
    57 ThreadAcquireLock { model: Paradigm, lock: u32, order: u32 } => "THREAD_ACQUIRE_LOCK"
        ["Model": model, "Lock": lock, "Acquisition Order": order];
    /// A lock was released.
    58 ThreadReleaseLock { model: Paradigm, lock: u32, order: u32 } => "THREAD_RELEASE_LOCK"
        ["Model": model, "Lock": lock, "Acquisition Order": order];
    /// A task was created. The three fields together identify it.
    59 ThreadTaskCreate { team: CommRef, creating_thread: u32, generation: u32 } => "THREAD_TASK_CREATE"
        ["Thread Team": team, "Creating Thread": Rank(creating_thread, team), "Generation Number": generation];
    /// The thread switched to a task.
    60 ThreadTaskSwitch { team: CommRef, creating_thread: u32, generation: u32 } => "THREAD_TASK_SWITCH"
        ["Thread Team": team, "Creating Thread": Rank(creating_thread, team), "Generation Number": generation];
    /// A task finished.
    61 ThreadTaskComplete { team: CommRef, creating_thread: u32, generation: u32 } => "THREAD_TASK_COMPLETE"
        ["Thread Team": team, "Creating Thread": Rank(creating_thread, team), "Generation Number": generation];
    /// The thread created another, whose `ThreadBegin` has the same `sequence`.
    62 ThreadCreate { contingent: CommRef, sequence: u64 } => "THREAD_CREATE"
        ["Thread Contingent": contingent, "Sequence Count": sequence];
    /// A created thread started.
    63 ThreadBegin { contingent: CommRef, sequence: u64 } => "THREAD_BEGIN"
        ["Thread Contingent": contingent, "Sequence Count": sequence];
    /// The thread waited for another, whose `ThreadEnd` has the same `sequence`.
    64 ThreadWait { contingent: CommRef, sequence: u64 } => "THREAD_WAIT"
        ["Thread Contingent": contingent, "Sequence Count": sequence];
    /// A created thread ended.
    65 ThreadEnd { contingent: CommRef, sequence: u64 } => "THREAD_END"
        ["Thread Contingent": contingent, "Sequence Count": sequence];

    /// The location entered a context's region. The innermost `unwind_distance - 1` frames are new.
    66 CallingContextEnter { context: CallingContextRef, unwind_distance: u32 } => "CALLING_CONTEXT_ENTER"
        ["Calling Context": context, "Unwind Distance": Unless(&u32::MAX, unwind_distance)];
    /// The location left a context's region.
    67 CallingContextLeave { context: CallingContextRef } => "CALLING_CONTEXT_LEAVE" ["Calling Context": context];
    /// An interrupt found the location in a context.
    68 CallingContextSample { context: CallingContextRef, unwind_distance: u32, generator: InterruptGeneratorRef }
        => "CALLING_CONTEXT_SAMPLE"
        ["Calling Context": context, "Unwind Distance": Unless(&u32::MAX, unwind_distance), "Interrupt Generator": generator];

    /// A handle was opened.
    69 IoCreateHandle {
        handle: IoHandleRef, mode: IoAccessMode, creation_flags: IoCreationFlags, status_flags: IoStatusFlags
    } => "IO_CREATE_HANDLE"
        ["Handle": handle, "Access Mode": mode, "Creation Flags": creation_flags, "Status Flags": status_flags];
    /// A handle was closed.
    70 IoDestroyHandle { handle: IoHandleRef } => "IO_DESTROY_HANDLE" ["Handle": handle];
    /// A handle was duplicated.
    71 IoDuplicateHandle { old_handle: IoHandleRef, new_handle: IoHandleRef, status_flags: IoStatusFlags }
        => "IO_DUPLICATE_HANDLE" ["Old Handle": old_handle, "New Handle": new_handle, "Status Flags": status_flags];
    /// A handle's position was moved.
    72 IoSeek { handle: IoHandleRef, offset_request: i64, whence: IoSeekOption, offset_result: u64 } => "IO_SEEK"
        ["Handle": handle, "Offset Request": offset_request, "Whence": whence, "Offset Result": offset_result];
    /// A handle's status flags were replaced.
    73 IoChangeStatusFlags { handle: IoHandleRef, status_flags: IoStatusFlags } => "IO_CHANGE_FLAGS"
        ["Handle": handle, "Status Flags": status_flags];
    /// A file was deleted.
    74 IoDeleteFile { io_paradigm: IoParadigmRef, file: IoFileRef } => "IO_DELETE_FILE"
        ["I/O Paradigm": io_paradigm, "File": file];
    /// A read, write or flush began. `matching` ties it to its completion.
    75 IoOperationBegin {
        handle: IoHandleRef, mode: IoOperationMode, flags: IoOperationFlags, bytes_request: u64, matching: u64
    } => "IO_OPERATION_BEGIN"
        ["Handle": handle, "Mode": mode, "Operation Flags": flags, "Bytes Request": bytes_request,
         "Matching Id": matching];
    /// An I/O operation was tested and had not completed.
    76 IoOperationTest { handle: IoHandleRef, matching: u64 } => "IO_OPERATION_TEST"
        ["Handle": handle, "Matching Id": matching];
    /// A non-blocking I/O operation was accepted.
    77 IoOperationIssued { handle: IoHandleRef, matching: u64 } => "IO_OPERATION_ISSUED"
        ["Handle": handle, "Matching Id": matching];
    /// An I/O operation completed.
    78 IoOperationComplete { handle: IoHandleRef, bytes_result: u64, matching: u64 } => "IO_OPERATION_COMPLETE"
        ["Handle": handle, "Bytes Result": bytes_result, "Matching Id": matching];
    /// An I/O operation was cancelled.
    79 IoOperationCancelled { handle: IoHandleRef, matching: u64 } => "IO_OPERATION_CANCELLED"
        ["Handle": handle, "Matching Id": matching];
    /// A file lock was taken.
    80 IoAcquireLock { handle: IoHandleRef, lock_type: LockType } => "IO_ACQUIRE_LOCK"
        ["Handle": handle, "Type": lock_type];
    /// A file lock was released.
    81 IoReleaseLock { handle: IoHandleRef, lock_type: LockType } => "IO_RELEASE_LOCK"
        ["Handle": handle, "Type": lock_type];
    /// An attempt at a file lock failed.
    82 IoTryLock { handle: IoHandleRef, lock_type: LockType } => "IO_TRY_LOCK" ["Handle": handle, "Type": lock_type];

    /// The program started.
    83 ProgramBegin { name: StringRef, arguments: &'a [StringRef] } => "PROGRAM_BEGIN"
        ["Name": name, "": Counted("Argument", arguments)];
    /// The program ended. The status is `i64::MIN` when it is not known.
    84 ProgramEnd { exit_status: i64 } => "PROGRAM_END" ["Exit status": Unless(&i64::MIN, exit_status)];

    /// A non-blocking collective began.
    85 NonBlockingCollectiveRequest { request: u64 } => "NON_BLOCKING_COLLECTIVE_REQUEST" ["Request": request];
    /// A non-blocking collective completed.
    86 NonBlockingCollectiveComplete {
        operation: CollectiveOp, comm: CommRef, root: u32, sent: u64, received: u64, request: u64
    } => "NON_BLOCKING_COLLECTIVE_COMPLETE"
        ["Operation": operation, "Communicator": comm, "Root": Root(root, comm), "Sent": sent,
         "Received": received, "Request": request];
    /// A communicator was created.
    87 CommCreate { comm: CommRef } => "COMM_CREATE" ["Communicator": comm];
    /// A communicator was destroyed.
    88 CommDestroy { comm: CommRef } => "COMM_DESTROY" ["Communicator": comm];

    /// A probe found a message. A matched probe gives it the id `message`.
    89 MpiProbe { sender: u32, comm: CommRef, tag: u32, message: u64 } => "MPI_PROBE"
        ["Sender": Rank(sender, comm), "Communicator": comm, "Tag": tag, "Message": message];
    /// A blocking receive of a probed message ended.
    90 MpiMrecv { message: u64, length: u64 } => "MPI_MRECV" ["Message": message, "Length": length];
    /// A non-blocking receive of a probed message was posted.
    91 MpiImrecvRequest { message: u64, request: u64 } => "MPI_IMRECV_REQUEST" ["Message": message, "Request": request];
    /// A non-blocking receive of a probed message completed.
    92 MpiImrecv { request: u64, length: u64 } => "MPI_IMRECV" ["Request": request, "Length": length];
}
