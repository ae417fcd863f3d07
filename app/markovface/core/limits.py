"""The stated limits on input. docs/api.md lists them for users."""

MAX_REQUEST_BYTES = 256 * 2**20
MAX_IMAGE_BYTES = 64 * 2**20
MAX_LANDMARK_BYTES = 8 * 2**20
MAX_JSON_BYTES = 2**20  # of any request body that is not an upload
MAX_PIXELS = 80_000_000  # of one image
MAX_JPEG_PIXELS = 210_000_000  # for a baseline JPEG, which is never decoded to more than MAX_PIXELS
MAX_FACES = 500  # in one photo
MAX_MIN_FACE = 65_535  # pixels
MAX_PHOTOS_PER_REQUEST = 100
MAX_SAMPLES_PER_PERSON = 1000
MAX_NAME_LENGTH = 200  # characters, also of an external id and of a key's label
MAX_COLLECTION_NAME_LENGTH = 64
MAX_METADATA_BYTES = 16 * 1024  # as compact JSON in UTF-8
MAX_METADATA_DEPTH = 32
MAX_FALSE_MATCH_RATE = 0.1
MAX_KEEP_DAYS = 36_500
MAX_SOURCE_LENGTH = 2000  # characters
MAX_STAMP_LENGTH = 200
MAX_STAMPS = 1000  # asked about at once
MAX_VISIT_SECONDS = 366 * 86_400
YEARS = range(1800, 9000)  # of a sighting's time
MAX_FOUND = 1000  # sightings, of one search
MAX_CANDIDATES = 2000  # returned for one face
MAX_STATES = 2000  # persons in one Markov chain
MAX_WAITING_REQUESTS = 64  # in the queue for photos, and in that for writes

MAX_VIDEO_BYTES = 2048 * 2**20
MAX_VIDEO_SECONDS = 4 * 3600
MAX_VIDEO_FRAMES = 1_000_000
MAX_VIDEO_PIXELS = 8192 * 4320  # of one frame
MAX_VIDEO_FPS = 60
MAX_VIDEOS_AT_ONCE = 2
