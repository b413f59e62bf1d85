#include "msg/keep.h"

#include "base/keep.h"

void hd_keep_fabric(hd_archive *archive, const hd_fabric *fabric)
{
    hd_fabric_shape shape = fabric->shape;
    for (uint32_t cu = 0; cu < shape.cus; cu++) {
        hd_keep_rings(archive, &fabric->requests[cu], 1, sizeof(hd_message));
        hd_keep_rings(archive, hd_fabric_replies(fabric, cu, 0), shape.shards, sizeof(hd_message));
        hd_keep_rings(archive, &fabric->translations[cu], 1, sizeof(hd_translation));
    }
    for (uint32_t slice = 0; slice < shape.slices; slice++)
        hd_keep_rings(archive, &fabric->forwards[slice], 1, sizeof(hd_request_batch));
    HD_KEEP_ITEMS(archive, fabric->forwarded, 2 * hd_most_in_window(shape));
    for (size_t i = 0; i < (size_t)shape.cus * shape.credits; i++) {
        hd_packet *packet = &fabric->packets[i];
        HD_KEEP(archive, packet, HD_LINK(packet->next));
    }
}
