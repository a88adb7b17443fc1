/* Drives libotf2 for the benchmark, and prints "seconds events checksum".
 *
 *   peer write DIR PLAN LOCATIONS REPEATS CORRECTED
 *   peer local ANCHOR LOCATIONS
 *   peer global ANCHOR LOCATIONS
 *
 * workload.rs describes PLAN. Only the calls into the library are timed. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ENTER, LEAVE, SEND, RECEIVE };
enum { REGIONS = 200 };

typedef struct {
    uint8_t kind, operand;
    uint16_t delay;
} Step;

static uint64_t events, checksum;

#define CHECK(ok) \
    do { if (!(ok)) { fprintf(stderr, "failed: %s\n", #ok); exit(1); } } while (0)
#define CALL(call) CHECK((call) == OTF2_SUCCESS)

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool final) {
    return OTF2_FLUSH;
}

/* A region mapping and two clock offsets, as Score-P leaves for every location. */
static void write_corrections(OTF2_DefWriter *writer, uint64_t location, uint64_t end) {
    uint64_t ids[REGIONS];
    for (int i = 0; i < REGIONS; i++) ids[i] = REGIONS - 1 - i;
    OTF2_IdMap *map = OTF2_IdMap_CreateFromUint64Array(REGIONS, ids, false);
    CALL(OTF2_DefWriter_WriteMappingTable(writer, OTF2_MAPPING_REGION, map));
    OTF2_IdMap_Free(map);
    CALL(OTF2_DefWriter_WriteClockOffset(writer, 0, 1000 * location, 0));
    CALL(OTF2_DefWriter_WriteClockOffset(writer, end, 1777 * location, 0));
}

static void write_definitions(OTF2_Archive *archive, uint64_t locations, uint64_t end) {
    OTF2_GlobalDefWriter *writer = OTF2_Archive_GetGlobalDefWriter(archive);
    CALL(OTF2_GlobalDefWriter_WriteClockProperties(writer, 2400000000, 0, end, OTF2_UNDEFINED_TIMESTAMP));
    char name[32];
    for (uint32_t i = 0; i < REGIONS; i++) {
        snprintf(name, sizeof name, "region_%u", i);
        CALL(OTF2_GlobalDefWriter_WriteString(writer, i, name));
        CALL(OTF2_GlobalDefWriter_WriteRegion(writer, i, i, i, i, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_USER, 0, i, 0, 0));
    }
    CALL(OTF2_GlobalDefWriter_WriteString(writer, REGIONS, "world"));
    CALL(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, REGIONS, REGIONS, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    uint64_t *members = calloc(locations, sizeof *members);
    for (uint64_t i = 0; i < locations; i++) {
        members[i] = i;
        CALL(OTF2_GlobalDefWriter_WriteLocationGroup(writer, i, REGIONS, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP));
        CALL(OTF2_GlobalDefWriter_WriteLocation(writer, i, REGIONS, OTF2_LOCATION_TYPE_CPU_THREAD, events / locations, i));
    }
    CALL(OTF2_GlobalDefWriter_WriteGroup(writer, 0, REGIONS, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, locations, members));
    CALL(OTF2_GlobalDefWriter_WriteGroup(writer, 1, REGIONS, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, locations, members));
    CALL(OTF2_GlobalDefWriter_WriteComm(writer, 0, REGIONS, 1, OTF2_UNDEFINED_COMM, 0));
    free(members);
}

static double write_archive(const char *dir, const char *plan, uint64_t locations, int repeats, int corrected) {
    FILE *file = fopen(plan, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    size_t length = ftell(file) / sizeof(Step) / locations;
    Step *steps = calloc(length * locations, sizeof(Step));
    rewind(file);
    CHECK(fread(steps, sizeof(Step) * length, locations, file) == locations);

    double start = now();
    OTF2_Archive *archive = OTF2_Archive_Open(dir, "traces", OTF2_FILEMODE_WRITE, 1 << 20, 1 << 18, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_FlushCallbacks flush = {always_flush, NULL};
    CALL(OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL));
    CALL(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    CALL(OTF2_Archive_OpenEvtFiles(archive));
    CALL(OTF2_Archive_OpenDefFiles(archive));
    uint64_t end = 0;
    for (uint64_t location = 0; location < locations; location++) {
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, location);
        uint64_t time = 0;
        for (int repeat = 0; repeat < repeats; repeat++) {
            for (const Step *step = steps + location * length, *last = step + length; step < last; step++) {
                time += step->delay;
                switch (step->kind) {
                case ENTER: CALL(OTF2_EvtWriter_Enter(writer, NULL, time, step->operand)); break;
                case LEAVE: CALL(OTF2_EvtWriter_Leave(writer, NULL, time, step->operand)); break;
                case SEND: CALL(OTF2_EvtWriter_MpiSend(writer, NULL, time, step->operand, 0, 42, 4096)); break;
                case RECEIVE: CALL(OTF2_EvtWriter_MpiRecv(writer, NULL, time, step->operand, 0, 42, 4096)); break;
                }
            }
            events += length;
        }
        CALL(OTF2_Archive_CloseEvtWriter(archive, writer));
        OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive, location);
        if (corrected) write_corrections(local, location, time);
        CALL(OTF2_Archive_CloseDefWriter(archive, local));
        if (time > end) end = time;
    }
    write_definitions(archive, locations, end);
    CALL(OTF2_Archive_Close(archive));
    return now() - start;
}

static OTF2_CallbackCode count(uint64_t time, uint64_t operand) {
    events++;
    checksum = 3 * checksum + time + operand;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode local_region(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *data, OTF2_AttributeList *list, OTF2_RegionRef region) {
    return count(time, region);
}

static OTF2_CallbackCode local_message(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *data, OTF2_AttributeList *list, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t length) {
    return count(time, peer + length);
}

static OTF2_CallbackCode global_region(OTF2_LocationRef location, OTF2_TimeStamp time, void *data, OTF2_AttributeList *list, OTF2_RegionRef region) {
    return count(time, region);
}

static OTF2_CallbackCode global_message(OTF2_LocationRef location, OTF2_TimeStamp time, void *data, OTF2_AttributeList *list, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t length) {
    return count(time, peer + length);
}

static double read_archive(const char *anchor, uint64_t locations, int merged) {
    double start = now();
    uint64_t read;
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    CALL(OTF2_Reader_SetSerialCollectiveCallbacks(reader));
    for (uint64_t location = 0; location < locations; location++) CALL(OTF2_Reader_SelectLocation(reader, location));
    CALL(OTF2_Reader_OpenDefFiles(reader));
    CALL(OTF2_Reader_OpenEvtFiles(reader));
    OTF2_EvtReaderCallbacks *local = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(local, local_region);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(local, local_region);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(local, local_message);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(local, local_message);
    for (uint64_t location = 0; location < locations; location++) {
        OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader, location);
        CALL(OTF2_Reader_ReadAllLocalDefinitions(reader, definitions, &read));
        CALL(OTF2_Reader_CloseDefReader(reader, definitions));
        OTF2_EvtReader *one = OTF2_Reader_GetEvtReader(reader, location);
        if (merged) continue;
        CALL(OTF2_Reader_RegisterEvtCallbacks(reader, one, local, NULL));
        CALL(OTF2_Reader_ReadAllLocalEvents(reader, one, &read));
        CALL(OTF2_Reader_CloseEvtReader(reader, one));
    }
    if (merged) {
        OTF2_GlobalEvtReaderCallbacks *global = OTF2_GlobalEvtReaderCallbacks_New();
        OTF2_GlobalEvtReaderCallbacks_SetEnterCallback(global, global_region);
        OTF2_GlobalEvtReaderCallbacks_SetLeaveCallback(global, global_region);
        OTF2_GlobalEvtReaderCallbacks_SetMpiSendCallback(global, global_message);
        OTF2_GlobalEvtReaderCallbacks_SetMpiRecvCallback(global, global_message);
        OTF2_GlobalEvtReader *all = OTF2_Reader_GetGlobalEvtReader(reader);
        CALL(OTF2_Reader_RegisterGlobalEvtCallbacks(reader, all, global, NULL));
        CALL(OTF2_Reader_ReadAllGlobalEvents(reader, all, &read));
    }
    CALL(OTF2_Reader_Close(reader));
    return now() - start;
}

int main(int argc, char **argv) {
    CHECK(argc == 4 || argc == 7);
    double seconds = argc == 7 ? write_archive(argv[2], argv[3], atoi(argv[4]), atoi(argv[5]), atoi(argv[6]))
                               : read_archive(argv[2], atoi(argv[3]), strcmp(argv[1], "global") == 0);
    printf("%f %llu %llu\n", seconds, (unsigned long long)events, (unsigned long long)checksum);
    return 0;
}
