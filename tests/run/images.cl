/* read_all and write_all run over the pixels of the largest image. */

kernel void read_all(global uint4 *out, read_only image1d_t line, read_only image1d_buffer_t buffer,
                     read_only image1d_array_t lines, read_only image2d_t plane,
                     read_only image2d_array_t planes, read_only image3d_t volume) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    global uint4 *mine = out + ((z * get_global_size(1) + y) * get_global_size(0) + x) * 6;
    mine[0] = read_imageui(line, x);
    mine[1] = read_imageui(buffer, x);
    mine[2] = read_imageui(lines, (int2)(x, y));
    mine[3] = read_imageui(plane, (int2)(x, y));
    mine[4] = read_imageui(planes, (int4)(x, y, z, 0));
    mine[5] = read_imageui(volume, (int4)(x, y, z, 0));
}

/* Leaves the first column as it is. */
kernel void write_all(uint alpha, write_only image1d_t line, write_only image1d_buffer_t buffer,
                      write_only image1d_array_t lines, write_only image2d_t plane,
                      write_only image2d_array_t planes) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    const uint4 pixel = (uint4)(x, y, z, alpha);
    if (x == 0)
        return;
    write_imageui(planes, (int4)(x, y, z, 0), pixel);
    if (z > 0)
        return;
    write_imageui(plane, (int2)(x, y), pixel);
    write_imageui(lines, (int2)(x, y), pixel);
    if (y > 0)
        return;
    write_imageui(line, x, pixel);
    write_imageui(buffer, x, pixel);
}

kernel void sample(read_only image2d_t image, sampler_t sampler, global const float *at, global float *out) {
    const size_t i = get_global_id(0);
    out[i] = read_imagef(image, sampler, (float2)(at[i], 0.5f)).x;
}

kernel void copy(read_only image2d_t from, write_only image2d_t to) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(to, at, read_imageui(from, at));
}
