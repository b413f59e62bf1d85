/* keep.h: an image in an archive. It goes as its sources, and is made anew from them. */
#pragma once

#include "base/archive.h"
#include "lower/image.h"

void hd_keep_image(hd_archive *archive, hd_image **image, hd_image_memory memory);
