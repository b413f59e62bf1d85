#include "msg/serialize.h"

#include "base/serialize.h"

void hd_serialize_fabric(hd_archive *archive, const hd_fabric *fabric)
{
    hd_fabric_shape shape = fabric->shape;
    for (uint32_t cu = 0; cu < shape.cus; cu++) {
        hd_serialize_rings(archive, &fabric->requests[cu], 1, sizeof(hd_message));
        hd_serialize_rings(archive, hd_fabric_replies(fabric, cu, 0), shape.shards,
                           sizeof(hd_message));
        hd_serialize_rings(archive, &fabric->translations[cu], 1, sizeof(hd_translation));
    }
    for (uint32_t slice = 0; slice < shape.slices; slice++)
        hd_serialize_rings(archive, &fabric->forwards[slice], 1, sizeof(hd_request_batch));
    HD_SERIALIZE_ITEMS(archive, fabric->forwarded, HD_BATCH_BUFFERS * hd_most_in_window(shape));
    for (size_t i = 0; i < (size_t)shape.cus * shape.credits; i++) {
        hd_packet *packet = &fabric->packets[i];
        HD_SERIALIZE(archive, packet, HD_POINTER(packet->next));
    }
}
