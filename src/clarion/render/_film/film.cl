// The film. A renderer's last kernel takes FILM_PARAMETERS, and ends by writing one sample for each pixel.
//
// The film always has the picture, in tone-mapped bytes. With FILM_LINEAR it also keeps linear colour, alpha and depth.
// Without, the compiler removes all that only they need, so they cost an ordinary frame nothing.
// A linear film may also be FILM_TRANSPARENT. Its picture is then made from the linear samples, with straight alpha.
#pragma once
#include "tone_map.cl"
#include "transparency.cl"

// What a renderer sees in a pixel, without the background.
typedef struct {
    float3 light;  // linear, exposed, and premultiplied by alpha
    float alpha;   // the share of the background that it hides; added light hides none
    float depth;   // of the nearest surface, as View.project measures it
} FilmSample;

#define EMPTY_SAMPLE ((FilmSample){(float3)(0.0f), 0.0f, INFINITY})

typedef struct {
    global uchar4 *picture;
    global float4 *color;
    global float *depth;
    global const float4 *backdrop_color;  // the colliders' own film, which lies behind; null if there is none
    global const float *backdrop_depth;
    float gain;  // multiplies all the light, with that of the backdrop and the background
    global float2 *velocity;          // in pixels a frame, right and down; film_store leaves it alone
    global const float4 *background;  // one encoded colour with straight alpha, for a transparent film
} Film;

#if FILM_LINEAR
#define FILM_PARAMETERS                                                                                       \
    global uchar4 *restrict picture, global float4 *film_color, global float *film_depth,                    \
    global const float4 *backdrop_color, global const float *backdrop_depth, global float2 *film_velocity, \
    global const float4 *film_background
#define FILM \
    ((Film){picture, film_color, film_depth, backdrop_color, backdrop_depth, 1.0f, film_velocity, film_background})
#else
#define FILM_PARAMETERS global uchar4 *restrict picture
#define FILM ((Film){picture, 0, 0, 0, 0, 1.0f, 0, 0})
#endif

// Porter and Duff's "over" (Compositing Digital Images, 1984).
static inline FilmSample sample_over(FilmSample front, FilmSample back) {
    float rest = 1.0f - front.alpha, depth = rest > 0.0f ? fmin(front.depth, back.depth) : front.depth;
    return (FilmSample){front.light + rest * back.light, front.alpha + rest * back.alpha, depth};
}

// Blended particles have no single surface. Their renderers find the nearest depth first, in the film's own buffer.
static inline float film_stored_depth(Film film, uint pixel) { return FILM_LINEAR ? film.depth[pixel] : INFINITY; }

// Added light hides nothing, so it has no alpha.
static inline FilmSample additive_sample(Film film, int index, float3 light) {
    return (FilmSample){light, 0.0f, film_stored_depth(film, index)};
}

// Every pixel of every renderer ends here. `levels` are what the tone mapper made of the sample and its background.
static inline void film_store(Film film, uint pixel, FilmSample sample, float4 levels) {
#if FILM_LINEAR
    FilmSample back = EMPTY_SAMPLE;
    if (film.backdrop_color)
        back = (FilmSample){film.backdrop_color[pixel].xyz, film.backdrop_color[pixel].w, film.backdrop_depth[pixel]};
#if FILM_TRANSPARENT
    float4 gain = (float4)((float3)(film.gain), 1.0f), front = (float4)(sample.light, sample.alpha);
    levels = straight_levels(front * gain, (float4)(back.light, back.alpha) * gain, *film.background);
#endif
    sample = sample_over(sample, back);
    film.color[pixel] = (float4)(sample.light * film.gain, sample.alpha);
    film.depth[pixel] = sample.alpha > 0.0f || brightest(sample.light) > 0.0f ? sample.depth : INFINITY;
#endif
    film.picture[pixel] = convert_uchar4(convert_int4(levels));
}

// For a renderer that works in linear light. `behind` is the light of the background, or of the backdrop's picture.
static inline void film_write(Film film, uint pixel, FilmSample sample, float3 behind) {
    film_store(film, pixel, sample, tone_map(sample.light * film.gain, sample.alpha, behind * film.gain));
}

// For a renderer that shades and blends display-encoded colour, with a tone curve that only clips. The picture needs
// no decoding, as it would be encoded again at once. `color` is premultiplied by its alpha, and `behind` is encoded.
static inline void film_write_encoded(Film film, uint pixel, float4 color, float depth, float3 behind) {
    FilmSample sample = EMPTY_SAMPLE;
    if (FILM_LINEAR && color.w > 0.0f)
        sample = (FilmSample){clarion_decode_gamma(fmax(color.xyz, 0.0f) / color.w) * color.w, color.w, depth};
    film_store(film, pixel, sample, to_levels((float4)(tone_curve(color.xyz + (1.0f - color.w) * behind), 1.0f)));
}

// As film_write, but it moves the pixel only `part` of the way from what it holds. A depth that it has is kept.
static inline void film_blend(Film film, uint pixel, FilmSample sample, float3 behind, float part) {
    float4 levels = tone_map(sample.light, sample.alpha, behind), last = convert_float4(film.picture[pixel]) + 0.5f;
#if FILM_LINEAR
    float4 color = LERP(film.color[pixel], (float4)(sample.light, sample.alpha), part);
    sample = (FilmSample){color.xyz, color.w, isinf(film.depth[pixel]) ? sample.depth : film.depth[pixel]};
#endif
    film_store(film, pixel, sample, LERP(last, levels, part));
}
